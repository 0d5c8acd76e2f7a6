users:
  alice: { name: Alice }
  lena: { name: Lena, groups: [legal] }
  finn: { name: Finn, groups: [finance] }
