import { redactorOf } from '../../../model/secrets/redact.ts';
import { replaceInManifest } from '../../../model/secrets/withholding.ts';
import type { RenderedObject } from '../../manifest.ts';
import type { ObjectPair, PairSides } from './pair.ts';
import { leavesOf, leavesThatDiffer, mapLeaves } from './places.ts';

/** What a diff must not show. */
export interface Redactions {
  /** These are masked wherever they are, in any form that `redactSecretTexts` knows. */
  readonly texts?: readonly string[];
  /** The values of the Secrets that were read from the cluster. */
  readonly lookedUp?: readonly string[];
  /** The places that a secret reaches. */
  readonly places?: ReadonlySet<string>;
  /** The places whose values are new on every rendering. Any of them may be a password. */
  readonly random?: ReadonlySet<string>;
  /** Somebody else wrote the objects as they are now, so Sluice knows their secrets only by their looks. */
  readonly isForeign?: boolean;
}

/** A cluster's Secrets also hold words such as "admin". A shorter value is masked only where it stands alone. */
export const shortestPassword = 8;

/** Returns a function that masks the known secrets in a text. */
export function textMaskerOf({ texts = [], lookedUp = [] }: Redactions): (text: string) => string {
  const redact = redactorOf(texts);
  const whole = new Set(lookedUp.filter((each) => !/^(true|false|\d{0,3})$/.test(each)));
  const long = [...whole].filter((each) => each.length >= shortestPassword).sort((a, b) => b.length - a.length);
  return (text) =>
    whole.has(text) ? '[secret]' : redact(long.reduce((rest, each) => rest.replaceAll(each, '[secret]'), text));
}

/** Returns a function that masks both sides of a pair. A masked value shows only whether it changes. */
export function maskerOf(redactions: Redactions): (pair: ObjectPair) => PairSides {
  const maskText = textMaskerOf(redactions);
  return (pair) => {
    const { key, before, after } = pair;
    // A schema only names secrets, and is too large to search for nothing.
    if (pair.name.kind === 'CustomResourceDefinition' && !hasMarkedPlace(key, redactions)) return { before, after };
    const isSecret = secretTestOf(pair, redactions);
    const hide = (leaf: unknown, place: string): unknown => {
      const masked = isSecret(place) ? '[secret]' : maskText(String(leaf));
      return masked === String(leaf) ? leaf : masked;
    };
    const earlier = leavesOf(before, key);
    const maskOld = (leaf: unknown, place: string) => (redactions.random?.has(place) ? '[random]' : hide(leaf, place));
    const maskNew = (leaf: unknown, place: string): unknown => {
      if (redactions.random?.has(place)) return '[random on every render]';
      const [masked, old] = [hide(leaf, place), earlier.get(place)];
      const hidesChange = earlier.has(place) && old !== leaf && hide(old, place) === masked;
      return hidesChange ? String(masked).replace('[secret]', '[secret, changed]') : masked;
    };
    return {
      before: before && (mapLeaves(before, key, maskOld) as RenderedObject),
      after: after && (mapLeaves(after, key, maskNew) as RenderedObject),
    };
  };
}

function secretTestOf(pair: ObjectPair, { places, isForeign }: Redactions): (place: string) => boolean {
  const suspects = isForeign || pair.action === 'TakeOver' ? placesThatLookSecret(pair) : undefined;
  const isData = (place: string) =>
    pair.name.kind === 'Secret' && /^\/(data|stringData)\//.test(place.slice(pair.key.length));
  return (place) => isData(place) || Boolean(places?.has(place) || suspects?.has(place));
}

/** A CRD is masked only if a template has put a secret or a random value into it, such as a webhook's CA. */
const hasMarkedPlace = (key: string, { places = new Set(), random = new Set() }: Redactions): boolean =>
  [...places, ...random].some((place) => place.startsWith(`${key}/`));

function placesThatLookSecret({ key, before, after }: ObjectPair): Set<string> {
  const placesIn = (object: RenderedObject | undefined) =>
    object
      ? leavesThatDiffer(
          object,
          replaceInManifest({ ...object }, () => ''),
          key,
        ).map(([place]) => place)
      : [];
  return new Set([...placesIn(before), ...placesIn(after)]);
}
