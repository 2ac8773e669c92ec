import { execa } from 'execa';
import { expect, test } from 'vitest';
import { readEvents } from '../../support/sandbox/watch-events.js';

test('a watch that is stopped in the middle of an event gives the whole ones, and ends', async () => {
  const program = `process.stdout.write('{"type":"ADDED"}\\n{"type":"MODI'); process.stdin.resume()`;
  const watching = execa(process.execPath, ['-e', program], { buffer: false, reject: false });
  const events = [];
  await readEvents(watching, (event) => {
    events.push(event);
    watching.kill();
  });
  expect(events).toEqual([{ type: 'ADDED' }]);
});
