import type { MaintenanceWindow } from '@azure/arm-containerservice';
import type { AksConfiguration } from '../../calendar/projections/aks.ts';
import { sameJson } from '../../model/values/digest.ts';

/** AKS has one maintenance configuration for Kubernetes versions, and one for node images. */
export const configurationNames = ['aksManagedAutoUpgradeSchedule', 'aksManagedNodeOSUpgradeSchedule'];

export function aksWindowOf({ maintenanceWindow: form }: AksConfiguration): MaintenanceWindow {
  const notAllowedDates = form.notAllowedDates.map(({ start, end }) => ({
    start: new Date(start),
    end: new Date(end),
  }));
  return { ...form, startDate: new Date(form.startDate), notAllowedDates };
}

/**
 * The wanted window starts with its next occurrence. An earlier start means the same, unless intervals are counted from
 * it.
 */
export function isSameAksWindow(present: MaintenanceWindow | undefined, wanted: MaintenanceWindow): boolean {
  if (!present) return false;
  const { daily, weekly, absoluteMonthly, relativeMonthly } = wanted.schedule;
  const interval = daily?.intervalDays ?? weekly?.intervalWeeks ?? (absoluteMonthly ?? relativeMonthly)?.intervalMonths;
  const lead = Number(wanted.startDate) - Number(present.startDate ?? 0);
  const meaning = ({
    schedule,
    startTime,
    durationHours,
    utcOffset = '+00:00',
    notAllowedDates,
  }: MaintenanceWindow) => [
    [schedule.daily, schedule.weekly, schedule.absoluteMonthly, schedule.relativeMonthly].map((each) => each ?? null),
    [startTime, durationHours, utcOffset],
    (notAllowedDates ?? []).map(({ start, end }) => [Number(start), Number(end)]),
  ];
  return (interval === 1 ? lead >= 0 : lead === 0) && sameJson(meaning(present), meaning(wanted));
}
