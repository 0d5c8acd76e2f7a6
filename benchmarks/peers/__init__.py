"""The products that Paraph is measured beside, each doing the same job."""
