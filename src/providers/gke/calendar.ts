import type { GkePolicy } from '../../calendar/projections/gke.ts';
import { day } from '../../calendar/spans.ts';
import { sameJson } from '../../model/values/digest.ts';
import { withoutKeys } from '../cloud/pools.ts';
import type { MaintenanceWindow, TimeWindow } from './account.ts';

/** Exclusions under any other name are somebody else's, such as the one that holds GKE's own upgrades back. */
const ownPrefix = 'sluice-';
const isOwn = new RegExp(`^${ownPrefix}`);

export const timeOf = (time: TimeWindow['startTime']): number => Number(time?.seconds ?? 0) * 1000;

const stampOf = (text: string) => ({ seconds: Math.floor(Date.parse(text) / 1000) });

const spanOf = ({ startTime, endTime }: { startTime: string; endTime: string }): TimeWindow => ({
  startTime: stampOf(startTime),
  endTime: stampOf(endTime),
});

type Scope = NonNullable<TimeWindow['maintenanceExclusionOptions']>['scope'];

export function gkeWindowOf({ window: form }: GkePolicy, present: MaintenanceWindow): MaintenanceWindow {
  const { recurringWindow: recurring, maintenanceExclusions: exclusions = {} } = form;
  const own = Object.entries(exclusions).map(([name, each]): [string, TimeWindow] => [
    ownPrefix + name,
    { ...spanOf(each), maintenanceExclusionOptions: { scope: each.maintenanceExclusionOptions.scope as Scope } },
  ]);
  return {
    recurringWindow: recurring && { window: spanOf(recurring.window), recurrence: recurring.recurrence },
    maintenanceExclusions: { ...withoutKeys(present.maintenanceExclusions, isOwn), ...Object.fromEntries(own) },
  };
}

function meaningOf(window: MaintenanceWindow) {
  const { recurringWindow: recurring, maintenanceExclusions: exclusions } = window;
  const [start, end] = [timeOf(recurring?.window?.startTime), timeOf(recurring?.window?.endTime)];
  // The wanted window starts with its next occurrence. That date matters only to a rule that counts from it.
  const isAnchored =
    !/^FREQ=DAILY$|BYDAY/.test(recurring?.recurrence ?? '') || /INTERVAL/.test(recurring?.recurrence ?? '');
  return {
    hasOtherKind: Boolean(window.dailyMaintenanceWindow ?? window.recurringMaintenanceWindow),
    recurring: [recurring?.recurrence ?? '', isAnchored ? start : start % day, end - start],
    exclusions: Object.entries(exclusions ?? {})
      .map(([name, each]) => {
        const scope = each.maintenanceExclusionOptions?.scope ?? 'NO_UPGRADES';
        return [name, timeOf(each.startTime), timeOf(each.endTime), scope].join();
      })
      .sort(),
  };
}

export function isSameGkeWindow(present: MaintenanceWindow, wanted: MaintenanceWindow): boolean {
  const startOf = ({ recurringWindow }: MaintenanceWindow): number => timeOf(recurringWindow?.window?.startTime);
  return startOf(present) <= startOf(wanted) && sameJson(meaningOf(present), meaningOf(wanted));
}
