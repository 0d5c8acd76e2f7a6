users:
  alice: { name: Alice, manager: mona }
  mona: { name: Mona }
  sam: { name: Sam }
  hana: { name: Hana, groups: [hr] }
