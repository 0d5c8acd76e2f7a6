users:
  mona: { name: Mona }

agents:
  assistant: { name: Support assistant, manager: mona }
