import { onTestFinished } from 'vitest';
import { GateChecker } from '../../../src/gates/checker.ts';
import { gates } from '../../../src/model/resources/gate.ts';
import { createConnections } from '../../../src/providers/connections.ts';

export const member = (name = 'dev-1', more = {}) => ({
  name,
  labels: {},
  connection: { context: name },
  paused: false,
  observeOnly: false,
  ...more,
});

/** Returns a function that validates a gate and checks it, for one test. `secrets` has each Secret's data by name. */
export function gateChecker({ secrets = {}, kubeconfig, env = {} } = {}) {
  const store = { get: async (name) => secrets[name] && { name, data: secrets[name], version: '1' } };
  const connections = createConnections({ kubeconfigPaths: kubeconfig ? [kubeconfig] : [], secrets: store, env });
  const checker = new GateChecker({ connections, secrets: store, env });
  onTestFinished(() => Promise.all([checker.close(), connections.close()]));
  return (gate, cluster = member(), run = {}) =>
    checker.check(gates.parse([{ name: 'probe', ...gate }])[0], cluster, {
      id: 'run',
      signal: new AbortController().signal,
      ...run,
    });
}
