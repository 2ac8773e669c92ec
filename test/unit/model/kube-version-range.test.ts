import { expect, test } from 'vitest';
import { excludesVersion, nextAllowedVersion } from '../../../src/model/values/kube-version-range.ts';

const versions = ['1.33.4', '1.34.0', '1.35.1', 'v1.33.4-gke.100', 'v1.33.4-eks-abc'];

// Each answer is that of `helm template --kube-version`, from Helm 4.2 and, for the last version, Helm 3.19.
test.for([
  ['>=1.33.0-0', 'yyyyy'],
  ['>=1.33.0', 'yyyyy'],
  ['>= 1.33.0-0, < 1.34.0-0', 'ynnyy'],
  ['>=1.34-0', 'nyynn'],
  ['>1.33', 'nyynn'],
  ['<=1.33', 'ynnyy'],
  ['<=1.33.x-0', 'ynnyy'],
  ['!=1.33.4', 'nyynn'],
  ['!=1.34.x', 'ynyyy'],
  ['=>1.34', 'nyynn'],
  ['=<1.33.4', 'ynnyy'],
  ['~>1.33', 'ynnyy'],
  ['^1.34.0-0', 'nyynn'],
  ['1.32 - 1.33', 'ynnyy'],
  ['1.33.0-0 - 1.34.0-0', 'ynnyy'],
  ['1.33.x || 1.35.x', 'ynyyy'],
  ['v1.33', 'ynnyy'],
  ['*', 'yyyyy'],
])('%s allows what helm allows', ([range, allowed]) => {
  expect(versions.map((each) => (excludesVersion(range, each) ? 'n' : 'y')).join('')).toBe(allowed);
});

test.for(['newest', '>=1.33<1.35', '>=1.33,', ''])('"%s" is no range', (range) => {
  expect(excludesVersion(range, '1.33.4')).toBeUndefined();
});

test.for([
  ['>=1.35.0-0', '1.35.0'],
  ['>1.34', '1.35.0'],
  ['>1.34.2', '1.34.3'],
  ['1.31.x || 1.36.x', '1.36.0'],
  ['<1.30', undefined],
])('the first version after 1.33.4 in %s is %s', ([range, expected]) => {
  expect(nextAllowedVersion(range, 'v1.33.4-gke.100')).toBe(expected);
});
