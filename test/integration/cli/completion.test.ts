import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { inProcess } from '../../support/cli/in-process.ts';
import { sluiceProgram, workspace } from '../../support/cli/workspace.ts';

test.each([
  ['sand', ['sandbox']],
  ['sandbox ', ['up', 'down', 'help']],
  ['help sand', ['sandbox']],
  ['--state status token r', ['revoke']],
  ['sandbox up --cl', ['--clusters']],
  ['status --kube', ['--kubeconfig']],
  ['status -o ', ['table', 'json', 'yaml', 'markdown']],
  ['token create a --role=v', ['--role=viewer']],
  ['completion ', ['bash', 'zsh', 'fish']],
  ['completion bash ', []],
  ['apply -f ', []],
])('"sluice %s" can become %j', async (line, expected) => {
  const { stdout } = await inProcess(['__candidates', ...line.split(' ')]);
  expect(stdout.match(/^[^\t\n]+/gm) ?? []).toEqual(expected);
});

test('bash completes through the script, and runs nothing that was typed', async () => {
  const { root, write } = workspace();
  chmodSync(write('bin/sluice', `#!/bin/sh\nexec "${process.execPath}" "${sluiceProgram}" "$@"\n`), 0o755);
  const script = `
    source "$1"; shift
    read -r _ _ _ _ completer _ < <(complete -p sluice)
    for COMP_LINE; do COMP_POINT=\${#COMP_LINE}; $completer; echo "\${COMPREPLY[*]}"; done`;
  const file = write('completion.bash', (await inProcess(['completion', 'bash'])).stdout);
  const lines = ['sluice sandbox ', 'sluice status --output=j', 'sluice why $(>ran) --kube'];
  const env = { PATH: `${join(root, 'bin')}:${process.env.PATH}` };
  const { stdout } = await execa('bash', ['-c', script, 'bash', file, ...lines], { cwd: root, env });
  expect(stdout.split('\n')).toEqual(['up down help', 'json', '--kubeconfig']);
  expect(existsSync(join(root, 'ran'))).toBe(false);
});
