import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { syncNow, syncReport } from '../../../operations/sources/sync-now.ts';
import { receiveWebhook } from '../../../operations/sources/webhook.ts';
import { HttpError } from '../errors.ts';
import { limits } from '../limits.ts';
import { type RouteTable, route } from './route.ts';

const params = z.object({ name: z.string().describe('The name of the Source.') });

async function* limitedBodyOf(request: IncomingMessage): AsyncIterable<Uint8Array> {
  const refuseIfTooLarge = (bytes: number): void => {
    if (bytes > limits.webhookBytes)
      throw new HttpError('TooLarge', `the body may have at most ${limits.webhookBytes / 1024} KiB`);
  };
  refuseIfTooLarge(Number(request.headers['content-length']));
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    refuseIfTooLarge(size);
    yield chunk;
  }
}

export const sourceRoutes = {
  'POST /sources/:name/sync': route({
    summary: 'Read and apply a Source now, and wait for the result',
    role: 'operator',
    params,
    response: syncReport,
    handle: (runtime, input) => syncNow(runtime, input.params.name),
  }),
  'POST /sources/:name/webhook': route({
    summary: "Poll a Source now; for GitHub, GitLab and Gitea, which authenticate with the Source's webhook secret",
    role: 'anyone',
    params,
    readsBodyItself: true,
    response: z.object({ message: z.string() }),
    async handle(context, { params: { name } }) {
      const call = { headers: context.request.headers, body: limitedBodyOf(context.request) };
      if (await receiveWebhook(context, name, call)) return { message: `Source ${name} is being polled` };
      throw new HttpError(
        'Unauthenticated',
        'the secret is wrong, or there is no Source of that name with spec.webhook',
      );
    },
  }),
} satisfies RouteTable;
