import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { type ContentPart, contentType, labelOfContent, partBytes } from '../../model/resources/content.ts';
import { newResource, type Resource } from '../../model/resources/resource.ts';
import { digestOf } from '../../model/values/digest.ts';
import { maxFileSetBytes } from './file-set.ts';

export const compressContent = (bytes: Uint8Array): Promise<Buffer> => promisify(gzip)(bytes);

/** Decompresses `archive`. Throws unless the result has the digest `digest`. */
export async function decompressContent(archive: Uint8Array, digest: string): Promise<Buffer> {
  // Base64 makes an encoded FileSet a third larger than its files.
  const bytes = await promisify(gunzip)(archive, { maxOutputLength: 2 * maxFileSetBytes }).catch(() => undefined);
  if (!bytes || digestOf(bytes) !== digest) throw new Error(`content ${digest} is damaged`);
  return bytes;
}

/**
 * Splits bytes into Content resources that are small enough for an API server. A part's name follows from its data, so
 * applying the parts again never edits one.
 */
export async function splitContent(bytes: Uint8Array): Promise<Resource<ContentPart>[]> {
  const packed = await compressContent(bytes);
  const whole = { digest: digestOf(bytes), archive: digestOf(packed), parts: Math.ceil(packed.length / partBytes) };
  return Array.from({ length: whole.parts }, (_, index) => {
    const name = `${whole.digest.slice(-20)}-${whole.archive.slice(-10)}-${index + 1}`;
    const data = packed.toString('base64', index * partBytes, (index + 1) * partBytes);
    return newResource(
      contentType,
      { name, labels: labelOfContent(whole.digest) },
      { ...whole, part: index + 1, data },
    );
  });
}

/**
 * Joins the parts that `splitContent` made. Returns undefined while `available` lacks a part of every archive of
 * `digest`.
 */
export async function joinContent(digest: string, available: readonly ContentPart[]): Promise<Buffer | undefined> {
  const archives = new Map<string, Map<number, string>>();
  for (const { archive, part, parts, data } of available.filter((each) => each.digest === digest)) {
    const found = (archives.get(archive) ?? new Map<number, string>()).set(part, data);
    archives.set(archive, found);
    if (found.size < parts) continue;
    const inOrder = [...found].sort(([a], [b]) => a - b).map(([, base64]) => Buffer.from(base64, 'base64'));
    return decompressContent(Buffer.concat(inOrder), digest);
  }
  return undefined;
}
