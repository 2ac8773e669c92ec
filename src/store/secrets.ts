import { randomUUID } from 'node:crypto';
import type { Secret, StoredSecret } from '../model/resources/secret.ts';
import { sameJson } from '../model/values/digest.ts';

/** Returns what is stored after `SecretStore.put`, which is `current` itself if the write changes nothing. */
export function afterPut(current: StoredSecret | undefined, written: Secret & { version?: string }): StoredSecret {
  const { name, data, set = current?.set } = written;
  const version = written.version ?? (current && sameJson(current.data, data) ? current.version : randomUUID());
  const next = { name, data, version, set };
  return current && sameJson(current, next) ? current : next;
}
