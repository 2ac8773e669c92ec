import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { sluice } from '../../../src/cli/program.ts';
import { pauseCluster } from '../../../src/operations/controls/cluster.ts';
import { inProcess } from '../../support/cli/in-process.ts';
import { fleetAwaitingApproval } from '../../support/simulation/fleet/awaiting-approval.ts';
import { minutes } from '../../support/simulation/fleet/files.ts';
import { apiOnFleet } from '../../support/simulation/fleet/served.ts';
import { fleetOutsideWindow } from '../../support/simulation/fleet/switched-off.ts';

async function commandLineOn(simulation) {
  const { url, tokens } = await apiOnFleet(simulation);
  const env = { SLUICE_SERVER: url, SLUICE_TOKEN: tokens.operator, NO_COLOR: '1' };
  /** Runs a command at a terminal. `answer` is called when the command asks, and returns what the user types. */
  async function atTerminal(words, answer) {
    const [stdin, screen] = [new PassThrough(), new PassThrough()].map((stream) =>
      Object.assign(stream, { isTTY: true }),
    );
    let shown = '';
    screen.on('data', async (chunk) => {
      shown += chunk;
      if (String(chunk).includes('[y/N]')) stdin.write(`${await answer(shown)}\n`);
    });
    const io = { stdin, stdout: screen, stderr: screen, env, signal: new AbortController().signal };
    return { status: await sluice(words.split(' '), io), shown };
  }
  return { run: (words) => inProcess(words.split(' '), env), atTerminal };
}

test('approve lists each revision with its earlier stages, and approves what it listed', async () => {
  const { simulation, inProduction } = await fleetAwaitingApproval();
  const { run } = await commandLineOn(simulation);
  const earlier = '  dev  Done  1 of 1 cluster done. Soaked for 6m. Gates passed: probe.\n';
  const { stdout } = await run('approve --all --stage ope --dry-run');
  expect(stdout).toContain('addon/app revision 1: Revision 1 (1.1.0) may enter stage ope, which has 1 cluster: ope-1.');
  expect(stdout.split(earlier)).toHaveLength(3);
  expect((await run('approve addon/app --dry-run')).stdout).toContain(earlier);
  for (const [words, status, text] of [
    ['addon/app@1 addon/base@2', 1, 'nothing was approved: addon/base is at revision 1, not 2'],
    ['addon/app addon/bsae', 2, 'nothing was approved: there is no addon/bsae'],
    ['addon/app addon/base --revision 1', 2, 'write addon/web@4'],
    ['addon/app@x', 2, 'must be a change'],
    ['--all --stage opa', 2, 'did you mean "ope"?'],
  ])
    expect(await run(`approve ${words}`)).toMatchObject({ status, stderr: expect.stringContaining(text) });
  expect(await inProduction()).toEqual([undefined, undefined]);

  expect((await run('approve addon/app@1 addon/base --reason weekly')).status).toBe(0);
  expect(await inProduction()).toEqual(['1.1.0', '1.1.0']);
  const events = await simulation.store.audit.list({ limit: 1000 });
  expect(events.filter(({ action }) => action === 'Approved').map(({ reason }) => reason)).toEqual([
    'weekly',
    'weekly',
  ]);
  expect((await run('approve --all')).stdout).toBe('Nothing awaits approval.\n');
});

test('a revision that arrives while the approver reads the list stops all approvals', async () => {
  const { simulation, operator, inProduction } = await fleetAwaitingApproval();
  const { atTerminal } = await commandLineOn(simulation);
  const { status, shown } = await atTerminal('approve --all', () => operator.edit('addon/base').then(() => 'y'));
  expect([status, shown]).toEqual([
    1,
    expect.stringContaining('nothing was approved: addon/base is at revision 2, not 1'),
  ]);
  expect(await inProduction()).toEqual([undefined, undefined]);
});

test('skip warns before it acts, and rollback names each target', async () => {
  const { simulation, operator } = await fleetAwaitingApproval();
  const { run, atTerminal } = await commandLineOn(simulation);
  await operator.edit('addon/base');
  await simulation.run(minutes(3));
  expect((await run('rollback addon/base')).stdout).toBe(
    [
      'addon/base revision 2: Rolling back, last stage first.',
      '  Goes back to revision 1 (1.1.0).',
      '    1 cluster: dev-1',
      '  Stays without addon/base.',
      '    1 cluster: ope-1\n',
    ].join('\n'),
  );

  simulation.fleet.stages.dev.allowEmpty = false;
  await operator.applyAll();
  await pauseCluster(simulation.runtime, { cluster: 'dev-1' });
  await operator.edit('addon/app');
  await simulation.run(minutes(1));
  const { status, shown } = await atTerminal('skip addon/app --cluster dev-1', () => 'n');
  expect([status, shown]).toEqual([
    1,
    expect.stringMatching(/^warning: Stage dev stays blocked.*\nSkip anyway.*nothing was skipped/),
  ]);
  expect(simulation.referee.all('Delivery').filter(({ spec }) => spec.skip)).toEqual([]);
});

test('both switches name the time of the return, which --now overrides with a reason', async () => {
  const { simulation, installed } = await fleetOutsideWindow();
  const { run } = await commandLineOn(simulation);
  for (const command of ['disable-addon', 'enable-addon']) {
    const { stdout, stderr } = await run(`cluster ${command} ope base`);
    expect(stderr).toMatch(/^warning: .* at 2027-03-01T04:00:00Z/);
    expect(stdout).toContain('sluice cluster enable-addon ope base --now --reason');
    await simulation.run(minutes(1));
    expect(installed()).toBeUndefined();
  }
  expect(await run('cluster enable-addon ope base --now')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('add --reason'),
  });
  expect((await run('cluster enable-addon ope base --now --reason outage')).stdout).toContain(
    'returns now outside a maintenance window',
  );
  await simulation.run(minutes(1));
  expect(installed()).toBe('1.1.0');
});
