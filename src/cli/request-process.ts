import { setMaxListeners } from 'node:events';
import { json } from 'node:stream/consumers';
import { expectedFailure } from '../server/api/errors.ts';
import { inThisProcess, type ProcessAnswer, type ProcessRequest } from '../server/api/request-process.ts';
import { withReadingRuntime } from './runtime.ts';

// The entry point of the process that `sluice serve` starts for one costly request.

const stopping = new AbortController();
setMaxListeners(0, stopping.signal);
process.once('SIGTERM', () => stopping.abort());

const { stdin, stdout, stderr, env } = process;
const { location, actor, grant, name, request } = (await json(stdin)) as ProcessRequest;
const io = { stdin, stdout, stderr, env, signal: stopping.signal };
const answer = await withReadingRuntime({ io, args: [], options: { ...location, output: 'json' } }, (runtime) =>
  inThisProcess({ ...runtime, actor, grant }, name, request),
).then(
  (result): ProcessAnswer => ({ result }),
  (error): ProcessAnswer => {
    const failure = expectedFailure(error);
    if (!failure) throw error;
    return { failure };
  },
);
stdout.write(JSON.stringify(answer));
