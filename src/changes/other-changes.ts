// Lets a plan judge one change together with the others that are on their way to the same cluster.
import type { RenderedObject } from '../helm/manifest.ts';
import type { RenderedRelease } from '../helm/release/render/coming.ts';
import type { Code } from '../model/reporting/codes.ts';
import type { Finding } from '../model/reporting/reason.ts';
import { listNames } from '../model/reporting/wording.ts';
import type { ChangeId } from '../model/resources/change.ts';
import { entryOf } from '../model/values/maps.ts';

/** What a revision would put on one cluster. */
export interface RenderedContent {
  readonly releases: readonly RenderedRelease[];
  /** The objects of the releases, and those that the change applies itself. */
  readonly objects: readonly RenderedObject[];
}

/** Another change that is on its way to the cluster, and does not wait for the one that is being compared. */
export interface ComingChange extends RenderedContent {
  readonly change: ChangeId;
  /** The compared change waits for this one in any case, as under `dependsOn`. */
  readonly goesFirst: boolean;
}

/** What a plan offers the driver that compares one change on one cluster. */
export interface PlanContext {
  /** Renders the other changes, which costs a run of helm for each release. One that does not render is left out. */
  comingChanges(): Promise<ComingChange[]>;
  /** Tells the timetable that the work cannot begin until another change is done on the cluster. */
  waitFor(change: ChangeId): void;
  /** Tells the timetable how long the work spends in soaks of its own. */
  soakFor(ms: number): void;
}

const keyOf = ({ code, object }: Finding): string => `${code} ${object}`;

const blockerKeys = (findings: readonly Finding[]): Set<string> =>
  new Set(findings.filter(({ severity }) => severity === 'Blocker').map(keyOf));

/**
 * Runs a check on the cluster as it is, and as the other changes will leave it. A Blocker that they mend becomes an Info
 * with the code `mendedAs`, and a Blocker that they cause is added. Use it only for a check that is repeated at
 * delivery and holds the work until it passes, since that is what makes the other change go first.
 */
export async function judgeTogether(
  plan: PlanContext | undefined,
  check: (others: readonly ComingChange[]) => Finding[],
  mendedAs: Code = 'MendedByOtherChange',
): Promise<Finding[]> {
  const present = check([]);
  const coming = (await plan?.comingChanges()) ?? [];
  if (!plan || coming.length === 0) return present;
  const future = check(coming);
  const [before, after] = [blockerKeys(present), blockerKeys(future)];
  const alone = new Map<ComingChange, Set<string>>();
  /** Lists the changes that are each enough to add or remove the Blocker, or all of them if none is. */
  const responsibleFor = (finding: Finding): readonly ComingChange[] => {
    const found = coming.filter((each) => {
      const blockers = entryOf(alone, each, () => blockerKeys(check([each])));
      return blockers.has(keyOf(finding)) !== before.has(keyOf(finding));
    });
    return found.length > 0 ? found : coming;
  };
  const kept = present.map((finding): Finding => {
    if (finding.severity !== 'Blocker' || after.has(keyOf(finding))) return finding;
    const others = responsibleFor(finding);
    for (const { change } of others) plan.waitFor(change);
    const message = `This change waits for ${namesOf(others)}, whose new revision mends the blocker ${finding.code}${finding.object ? ` of ${finding.object}` : ''}.`;
    return { severity: 'Info', code: mendedAs, object: finding.object, message };
  });
  const caused = future.flatMap((finding): Finding[] => {
    if (finding.severity !== 'Blocker' || before.has(keyOf(finding))) return [];
    const others = responsibleFor(finding);
    return others.some(({ goesFirst }) => goesFirst)
      ? [{ ...finding, message: `Once ${namesOf(others)} has been delivered: ${finding.message}` }]
      : [
          {
            ...finding,
            severity: 'Warning',
            message: `If ${namesOf(others)} is delivered first, this blocks: ${finding.message}`,
          },
        ];
  });
  return [...kept, ...caused];
}

const namesOf = (others: readonly ComingChange[]): string =>
  listNames(
    others.map(({ change }) => change),
    others.length,
  );
