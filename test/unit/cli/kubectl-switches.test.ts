import { expect, test } from 'vitest';
import { parseCommandLine } from '../../support/cli/parser.ts';

const drain = (flags) => parseCommandLine(`drain ${flags} node-1`.split(' '));

test.each([
  ['--force=true --ignore-daemonsets=1 --disable-eviction=false', '--force --ignore-daemonsets'],
  ['--force --dry-run=none --force=False -l a=b --timeout=5m', '-l a=b --timeout 5m'],
  ['--dry-run=client', '--dry-run'],
  ['--dry-run=server', '--dry-run'],
])('drain %s is drain %s', (asForKubectl, plain) => {
  expect(drain(asForKubectl)).toEqual({ command: 'drain', args: ['node-1'], options: drain(plain).options });
});

test('a value that a switch cannot take is refused', () => {
  expect(drain('--force=yes').error).toBe('error: --force takes true or false, not "yes"');
});
