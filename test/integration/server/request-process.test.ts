import { expect, test } from 'vitest';
import { inOwnProcess } from '../../../src/server/api/request-process.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';

test('a plan that needs more memory than it is given is refused, and one that fits is made', async () => {
  const { root } = workspace();
  const runtime = { actor: 'token:viewer', grant: { role: 'viewer' }, env: {}, signal: new AbortController().signal };
  const plan = (mebibytes, spec) =>
    inOwnProcess({ state: root, kubeconfig: root }, mebibytes)(runtime, 'plan', {
      resources: [resource('Fleet', 'retail', spec)],
      offline: true,
    });
  expect(await plan(undefined, {})).toHaveProperty('rollouts');
  await expect(plan(256, { levels: Array(4_000_000).fill({}) })).rejects.toThrow('more than the 256 MiB of memory');
});

test('a process that dies without a word, as Node may at its limit, counts as out of memory', async () => {
  const { root } = workspace();
  const env = { NODE_OPTIONS: "--import=data:text/javascript,process.kill(process.pid,'SIGSEGV')" };
  const runtime = { actor: 'token:viewer', grant: { role: 'viewer' }, env, signal: new AbortController().signal };
  const planned = inOwnProcess({ state: root, kubeconfig: root }, 256)(runtime, 'plan', { resources: [] });
  await expect(planned).rejects.toThrow('more than the 256 MiB of memory');
});
