import { InvalidArgumentError } from 'commander';

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `from ${least}` : `from ${least} to ${most}`;
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

export function label(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = text.split(',').map((pair) => pair.trim().split('='));
  if (pairs.every((pair) => pair.length === 2)) return { ...earlier, ...Object.fromEntries(pairs) };
  throw new InvalidArgumentError('It must be KEY=VALUE, such as environment=Dev.');
}

export function kubernetesVersion(text: string): string {
  const version = /^v?(1\.\d+(\.\d+)?)$/.exec(text)?.[1];
  if (version) return version;
  throw new InvalidArgumentError('It must be a Kubernetes version, such as 1.34 or 1.34.3.');
}
