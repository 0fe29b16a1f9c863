# Every role is played by one shell script, whatever your own settings say. No model is used.
agents:
  supervisor: { backend: command, command: [sh, .glla/agent.sh], model: scripted, fallbacks: [] }
  worker: { backend: command, command: [sh, .glla/agent.sh], model: scripted, fallbacks: [] }
  auditor: { backend: command, command: [sh, .glla/agent.sh], model: scripted, fallbacks: [] }
  examiner: { backend: command, command: [sh, .glla/agent.sh], model: scripted, fallbacks: [] }
review: off
notify: off
