// Measures how the time to read a values file grows from 40,000 keys to ten times that.
import { parseDocuments } from '../src/load/documents.ts';
import { median, reportAtMost, seconds, timed, times } from './support/measure.js';

async function measure(keys) {
  const text = times(keys, (index) => `setting-${index}: a value of some length\n`).join('');
  const runs = [];
  for (let run = 0; run < 5; run++) {
    runs.push(
      await timed(() => {
        if (Object.keys(parseDocuments('values.yaml', text).documents[0].value).length !== keys)
          throw new Error('keys are missing');
      }),
    );
  }
  return median(runs);
}

const [small, large] = [await measure(40_000), await measure(400_000)];
reportAtMost(20, large / small, `YAML: ${seconds(small)} for 40,000 keys, ${seconds(large)} for 400,000`);
