import { addonClaimsOf } from '../../changes/addon/spec/claims.ts';
import type { AddonSpec } from '../../changes/addon/spec/schema.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { FieldLocation } from '../report.ts';

type Addon = Resource<AddonSpec>;

/**
 * Turns `dependsOn` into `after` between profiles that have the same release, since those are the tiers of a promotion.
 * A profile that is not among `addons` stays in `dependsOn`, which the engine reads the same way once that addon
 * exists.
 */
export function convertOrder({ metadata, spec }: Addon, addons: readonly Addon[], location: FieldLocation): void {
  const own = addonClaimsOf(spec).map(({ what }) => what);
  const tiers: string[] = [];
  for (const [index, name] of (spec.dependsOn ?? []).entries()) {
    const other = addons.find((each) => each.metadata.name === name);
    const shared = other && addonClaimsOf(other.spec).find(({ what }) => own.includes(what))?.what;
    const at = location.at('dependsOn', index);
    if (shared) {
      tiers.push(name);
      const message = `${name} has ${shared} too, so this becomes after: a revision of ${metadata.name} starts once ${name} has passed. Sveltos itself would have put ${name} on the clusters of ${metadata.name}.`;
      at.note('PromotionChain', message);
    } else if (!other) {
      const message = `${name} is not in these files. If it has the same release, it is an earlier tier and this counts as after. Otherwise it must select the same clusters, where Sveltos would have put it regardless.`;
      at.note('PrerequisiteElsewhere', message);
    } else if (!sameJson(other.spec.clusterSelector, spec.clusterSelector)) {
      const message = `Sveltos puts ${name} on these clusters whatever its own selector says. Sluice waits for it where that selector matches, and holds the others.`;
      at.warn('PrerequisiteNotImplied', message);
    }
  }
  if (tiers.length === 0) return;
  const rest = spec.dependsOn?.filter((name) => !tiers.includes(name));
  spec.dependsOn = rest?.length ? rest : undefined;
  spec.after = tiers.map((name) => `addon/${name}`);
}
