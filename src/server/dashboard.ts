import { join } from 'node:path';
import { fastifyStatic } from '@fastify/static';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { packageRoot } from '../system/process/package.ts';

const root = join(packageRoot, 'dist', 'dashboard');

/** All these paths serve the same document, which draws the page from its address. */
const pages = ['/', '/fleet', '/timetable', '/audit', '/changes/:kind/:name', '/clusters/:name', '/signed-in'];

/** The page may run its own script and no other, turn no text into markup, and reach only this server. */
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

/**
 * Serves the dashboard's files. They hold no data and need no credential, and a link from another site must open them.
 */
export function serveDashboard(server: FastifyInstance): void {
  const headers = {
    'content-security-policy': policy,
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
  };
  server.register(async (dashboard) => {
    dashboard.addHook('onRequest', async (_, reply) => void reply.headers(headers));
    // An asset's name contains its digest, so it can be cached for good.
    await dashboard.register(fastifyStatic, {
      root: join(root, 'assets'),
      prefix: '/assets/',
      index: false,
      preCompressed: true,
      immutable: true,
      maxAge: '1y',
    });
    // npm gives the files of every release the same modification time, so that time cannot validate a cached copy.
    const uncached = { cacheControl: false, etag: false, lastModified: false };
    const sendPage = (reply: FastifyReply) =>
      reply.header('cache-control', 'no-store').sendFile('index.html', root, uncached);
    for (const page of pages) dashboard.get(page, (_, reply) => sendPage(reply));
    // A browser gets the page, which says that there is nothing at this address, and has links to what there is.
    dashboard.setNotFoundHandler(({ method, headers: { accept } }, reply) =>
      method === 'GET' && accept?.includes('text/html')
        ? sendPage(reply.code(404))
        : reply.code(404).send({ code: 'NotFound', message: 'there is nothing at this path' }),
    );
  });
}
