import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

/**
 * Calls `onLine` with each line until the stream ends or `onLine` throws, and then destroys the stream. readline's
 * iterator is not used, because its queues take 32 KiB, and a process may have tens of thousands of watches open.
 */
export async function forEachLine(stream: Readable, onLine: (line: string) => void): Promise<void> {
  const lines = createInterface({ input: stream, crlfDelay: Infinity });
  try {
    await new Promise((resolve, reject) => {
      const receive = (line: string): void => {
        try {
          onLine(line);
        } catch (error) {
          lines.off('line', receive);
          reject(error);
        }
      };
      lines.on('line', receive).once('close', resolve).on('error', reject);
    });
  } finally {
    // The reader is closed first, or it would emit the error of the stream's destruction.
    lines.close();
    stream.on('error', () => {}).destroy();
  }
}
