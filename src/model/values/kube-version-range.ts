// Reads a range of Kubernetes versions in the syntax of a Helm chart's `kubeVersion`. Unlike npm's syntax, that has
// commas, `!=`, `=>` and `=<`, and allows `-0` after a version that lacks its patch.
import coerce from 'semver/functions/coerce.js';
import satisfies from 'semver/functions/satisfies.js';
import { z } from 'zod';

const version = String.raw`v?(?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2}(?:-[\dA-Za-z.-]+)?(?:\+[\dA-Za-z.-]+)?`;
const hyphenRange = new RegExp(String.raw`(${version})\s+-\s+(${version})`, 'g');
const operators = '!=|>=|=>|<=|=<|~>|[<>=~^]';
const spaceAfterOperator = new RegExp(String.raw`(${operators})\s+`, 'g');
const comparison = new RegExp(`^(${operators}|)(${version})$`);
const npmOperators: Readonly<Record<string, string>> = { '=>': '>=', '=<': '<=', '!=': '=' };

const longestRange = 256;

type Test = (version: string) => boolean;

function testOf(text: string): Test | undefined {
  const [, operator, written] = comparison.exec(text) ?? [];
  if (operator === undefined || !written) return undefined;
  const bound = /^v?\d+\.\d+\.\d+/.test(written) ? written : written.replace(/[-+].*/, '');
  return (plain) => satisfies(plain, `${npmOperators[operator] ?? operator}${bound}`) !== (operator === '!=');
}

/** Returns the tests of each alternative, or undefined if the text is no range. */
function alternativesOf(range: string): Test[][] | undefined {
  if (range.length > longestRange) return undefined;
  const alternatives = range
    .replaceAll(hyphenRange, '>=$1 <=$2')
    .replaceAll(spaceAfterOperator, '$1')
    .split('||')
    .map((each) =>
      each
        .trim()
        .split(/\s*,\s*|\s+/)
        .map(testOf),
    );
  return alternatives.every((tests) => tests.every((test) => test !== undefined)) ? alternatives : undefined;
}

export const isKubeVersionRange = (range: string): boolean => alternativesOf(range) !== undefined;

export const kubeVersionRange = z
  .string()
  .refine(isKubeVersionRange, 'must be a range as in the kubeVersion of a Chart.yaml, such as ">=1.33.0-0 <1.36.0-0"');

/**
 * Returns whether a range leaves a version out, or undefined if either cannot be read. A provider's suffix, as in
 * v1.33.4-gke.100, marks no prerelease and is ignored.
 */
export function excludesVersion(range: string, kubeVersion: string): boolean | undefined {
  const [alternatives, plain] = [alternativesOf(range), coerce(kubeVersion)?.version];
  return alternatives && plain ? !alternatives.some((tests) => tests.every((test) => test(plain))) : undefined;
}

/** Returns the oldest version after `present` that the range allows, or undefined if there is none. */
export function nextAllowedVersion(range: string, present: string): string | undefined {
  const from = coerce(present);
  // A range begins at a version that it names, or at the patch or minor after that one.
  const starts = [...range.matchAll(/\d+\.\d+(\.\d+)?/g)].flatMap(([text]) =>
    [coerce(text), coerce(text)?.inc('patch'), coerce(text)?.inc('minor')].flatMap((each) => each ?? []),
  );
  return starts
    .sort((a, b) => a.compare(b))
    .find((each) => from && each.compare(from) > 0 && excludesVersion(range, each.version) === false)?.version;
}
