import { randomBytes } from 'node:crypto';
import { execa } from 'execa';
import { inject } from 'vitest';
import { resource, workspace } from '../cli/workspace.ts';

/** Holds the paths of the shared sandbox's files, and of kubectl, helm3 and helm4. */
export const sandbox = inject('sandbox');

export const clusterNames = ['dev-1', 'int-1', 'ope-1', 'ope-2'];

/** Returns a name that no other test uses in the shared sandbox. */
export const uniqueName = (prefix) => `${prefix}-${randomBytes(4).toString('hex')}`;

export const kubectl = (context, args, options = {}) =>
  execa(sandbox.kubectl, [`--kubeconfig=${sandbox.kubeconfig}`, `--context=${context}`, ...args], options);

export const kubectlJson = async (context, args) =>
  JSON.parse((await kubectl(context, [...args, '-o', 'json'])).stdout);

export const helm = (context, args, program = sandbox.helm4) =>
  execa(program, [`--kubeconfig=${sandbox.kubeconfig}`, `--kube-context=${context}`, ...args]);

export function cluster(name, spec = {}, metadata = {}) {
  const environment = { dev: 'Dev', int: 'Int' }[name.split('-')[0]] ?? 'Ope';
  return resource(
    'Cluster',
    name,
    { connection: { context: name }, ...spec },
    { labels: { environment }, ...metadata },
  );
}

/** Returns a Sequence of dev, int and ope without soaks. The argument adds fields to each stage by its name. */
export const sequence = ({ dev, int, ope, ...spec } = {}) =>
  resource('Sequence', 'standard', {
    stages: [
      { name: 'dev', selector: { matchLabels: { environment: 'Dev' } }, soak: '0s', ...dev },
      { name: 'int', selector: { matchLabels: { environment: 'Int' } }, soak: '0s', ...int },
      { name: 'ope', ...ope },
    ],
    ...spec,
  });

/** Returns a workspace whose commands reach the shared sandbox. */
export const fleetWorkspace = (env = {}) =>
  workspace({ KUBECONFIG: sandbox.kubeconfig, SLUICE_HELM: sandbox.helm4, ...env });
