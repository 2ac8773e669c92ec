import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { programPath } from '../../support/image/programs.ts';
import { clientPrograms } from '../../support/sandbox/programs.ts';
import { servedRepository } from '../../support/sources/repository.ts';

test('a Source applies examples/repository without a warning, exactly as -f would', async () => {
  const { helm4 } = await whileInstalling(clientPrograms);
  const space = workspace({ SLUICE_HELM: helm4, SLUICE_KUSTOMIZE: await programPath('kustomize') });
  const { root, url, commit } = await servedRepository();
  cpSync(join(packageRoot, 'examples/repository'), root, { recursive: true });
  await commit();
  space.write('source.yaml', readFileSync(join(root, 'source.yaml'), 'utf8').replace(/https:\S+/, url));
  await space.expecting(0, 'apply -f source.yaml');
  const { status } = await space.json('source sync platform');
  expect([status.message, status.applied.summary, status.applied.warnings]).toEqual([
    expect.stringMatching(/^Applied/),
    '8 created',
    undefined,
  ]);

  const byHand = await space.json(`apply -R -f ${root}/fleet -f ${root}/addons --set platform`);
  expect(new Set(byHand.resources.map(({ result }) => result))).toEqual(new Set(['unchanged']));
});
