import { readFile, stat } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../../model/reporting/errors.ts';
import { decodeText } from './decode-text.ts';

/** Returns a cause such as "no such file or directory", without the code, call and absolute path that Node adds. */
export const plainCause = (error: unknown): string =>
  getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);

export function refuseLargerThan(limit: number, bytes: number): void {
  if (bytes > limit) throw new Error(`it is larger than ${limit / 1024 / 1024} MiB`);
}

export async function readText(path: string, limit: number): Promise<string> {
  refuseLargerThan(limit, (await stat(path)).size);
  return decodeText(await readFile(path));
}

export const readStream = async (stream: AsyncIterable<Uint8Array>, limit: number): Promise<string> =>
  decodeText(await readBytes(stream, limit));

export async function readBytes(stream: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    refuseLargerThan(limit, size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
