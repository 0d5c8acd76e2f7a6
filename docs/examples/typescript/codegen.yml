schema: ../../reference/schema.graphql
documents: inbox.ts
generates:
  generated/:
    preset: client
    presetConfig: { fragmentMasking: false }
    config:
      scalars: { DateTime: string, JSON: unknown }
      enumsAsTypes: true
      useTypeImports: true
