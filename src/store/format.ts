import { Refused } from '../model/reporting/errors.ts';

/**
 * The format of all stored state: the database, the hub and dumps. Raise it when an older Sluice would misread what is
 * written.
 */
export const formatVersion = 2;

export function refuseNewerFormat(subject: string, found: number): void {
  if (found <= formatVersion) return;
  throw new Refused(
    `${subject} has format ${found}, and this Sluice reads up to format ${formatVersion}; upgrade Sluice`,
  );
}
