import { createInterface } from 'node:readline/promises';
import { Readable } from 'node:stream';
import { Refused } from '../../model/errors.ts';
import {
  disableAddon,
  enableAddon,
  pauseCluster,
  resumeCluster,
  type SwitchReport,
} from '../../operations/controls/cluster.ts';
import type { Runtime } from '../../operations/runtime.ts';
import type { Handler, Invocation, Io } from '../invocation.ts';
import { painterFor, print, printFindings } from '../output.ts';
import { withRuntime } from '../runtime.ts';
import { resumptionText } from '../views/resumption.ts';

interface Options {
  readonly reason?: string;
}

const switchText = ({ cluster, message }: SwitchReport): string => `${cluster}: ${message}\n`;

const requestOf = ({ args: [cluster = '', addon = ''], options: { reason } }: Invocation<Options>) => ({
  cluster,
  addon,
  reason,
});

async function hintAtDriving({ store }: Runtime, { stderr }: Io): Promise<void> {
  if (!(await store.lockHolder())) stderr.write('Nothing is driving. To go on: sluice run\n');
}

export const pause: Handler<Options & { for?: string }> = (invocation) =>
  withRuntime(invocation, { creates: false }, async (runtime) => {
    await print(
      invocation,
      await pauseCluster(runtime, { ...requestOf(invocation), for: invocation.options.for }),
      switchText,
    );
  });

const switching =
  (operation: typeof disableAddon): Handler<Options> =>
  (invocation) =>
    withRuntime(invocation, { creates: false }, async (runtime) => {
      await print(invocation, await operation(runtime, requestOf(invocation)), switchText);
      await hintAtDriving(runtime, invocation.io);
    });

export const disable = switching(disableAddon);
export const enable = switching(enableAddon);

/** Only a person at a terminal is asked. */
async function confirm({ stdin, stderr, signal }: Io, question: string): Promise<void> {
  if (!(stdin instanceof Readable && 'isTTY' in stdin && stderr.isTTY)) return;
  const prompt = createInterface({ input: stdin, output: stderr, terminal: false });
  const answer = await prompt.question(`${question} [y/N] `, { signal }).finally(() => prompt.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new Refused('it stays paused');
}

export const resume: Handler<Options & { dryRun?: boolean; yes?: boolean }> = async (invocation) => {
  const { io, options } = invocation;
  const { previewResumption } = await import('../../operations/resumption.ts');
  const request = requestOf(invocation);
  await withRuntime(invocation, { creates: false }, async (runtime) => {
    const preview = await previewResumption(runtime, request.cluster);
    if (options.output === 'table') io.stdout.write(resumptionText(preview, painterFor(io.stdout, io.env)));
    printFindings(io, preview.findings);
    if (options.dryRun) return print(invocation, preview, () => '');
    const hasEffect = preview.steps.length + preview.differences.length > 0;
    if (hasEffect && !options.yes && options.output === 'table') await confirm(io, `Resume ${request.cluster}?`);
    const resumed = await resumeCluster(runtime, request);
    await print(invocation, { ...preview, ...resumed }, switchText);
    if (hasEffect) await hintAtDriving(runtime, io);
  });
};
