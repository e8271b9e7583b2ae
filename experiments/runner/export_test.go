package runner

const SimulatorVersion = simulatorVersion
