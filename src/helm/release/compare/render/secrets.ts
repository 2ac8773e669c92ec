// Finds where a release's secrets end up in its objects.
import type { RenderedObject } from '../../../manifest.ts';
import { mapLeaves } from '../../../objects/diff/places.ts';
import type { DesiredRelease } from '../../spec/resolved.ts';
import type { ReleaseTransition } from '../transitions.ts';
import { placesThatDiffer } from './random.ts';

/** Returns the secrets that must be masked in the release's diff and in messages about it. */
export const secretTextsOf = ({ wanted, applied, live }: ReleaseTransition): string[] =>
  [wanted, applied].flatMap((each) =>
    each ? [...each.secrets, ...withOtherSecrets(each).secrets, ...secretsAt(each, live?.config)] : [],
  );

/**
 * Returns what `other` has in the places where `desired` has secrets: usually the same secrets before they were
 * rotated.
 */
function secretsAt({ values, secrets }: DesiredRelease, other: unknown): string[] {
  const walk = (own: unknown, theirs: unknown): string[] => {
    if (theirs === undefined || theirs === null) return [];
    if (typeof own !== 'object' || own === null) return secrets.includes(String(own)) ? [String(theirs)] : [];
    return Object.entries(own).flatMap(([key, part]) => walk(part, Object(theirs)[key]));
  };
  return walk(values, other);
}

/** Returns the same values with every secret changed, in a way that keeps its length and its kinds of character. */
function withOtherSecrets(desired: DesiredRelease): DesiredRelease {
  const shifted = (text: string): string =>
    text.replaceAll(
      /[0-9a-z]/gi,
      (char) => ({ 9: '1', z: 'a', Z: 'A' })[char] ?? String.fromCharCode(char.charCodeAt(0) + 1),
    );
  const values = mapLeaves(desired.values, '', (leaf) => {
    if (!desired.secrets.includes(String(leaf))) return leaf;
    return typeof leaf === 'number' ? leaf + 1 : shifted(String(leaf));
  });
  // The changed secrets reveal the real ones to whoever knows the rule, so they are hidden too.
  return { ...desired, values: values as DesiredRelease['values'], secrets: desired.secrets.map(shifted) };
}

/**
 * Returns the scalars that secrets reach, by their places. Rendering once more with other secrets shows each, however a
 * template has transformed them.
 */
export async function secretPlacesOf(
  desired: DesiredRelease | undefined,
  namespace: string,
  render: (desired: DesiredRelease) => Promise<RenderedObject[]>,
): Promise<Map<string, unknown>> {
  if (!desired?.secrets.length) return new Map();
  const [real, other] = await Promise.all([render(desired), render(withOtherSecrets(desired))]);
  return placesThatDiffer(real, other, namespace);
}
