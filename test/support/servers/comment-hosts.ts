// Stand-ins for the comments of pull request 7 on GitHub and merge request 7 on GitLab, written from their REST docs.
import { json } from 'node:stream/consumers';
import { reply } from './api-server.ts';
import { webServer } from './web-server.ts';

export const commentToken = 'comment-t0ken';

const apis = {
  github: {
    list: '/repos/acme/fleet/issues/7/comments',
    item: '/repos/acme/fleet/issues/comments/',
    edit: 'PATCH',
    longest: 65_536,
    facts: ({ head }) => ({ '/repos/acme/fleet/pulls/7': { number: 7, head: { sha: head } } }),
    shown: (comments) =>
      comments.map(({ id, body, by }) => ({ id, body, user: { login: by === 'bot' ? 'github-actions[bot]' : by } })),
  },
  gitlab: {
    list: '/projects/12/merge_requests/7/notes',
    item: '/projects/12/merge_requests/7/notes/',
    edit: 'PUT',
    longest: 1_000_000,
    facts: ({ head }) => ({ '/user': { id: 90 }, '/projects/12/merge_requests/7': { iid: 7, sha: head } }),
    // GitLab lists the newest note first.
    shown: (comments) =>
      comments.map(({ id, body, by }) => ({ id, body, author: { id: by === 'bot' ? 90 : 1 } })).reverse(),
  },
};

/** `beforePost` is awaited before a comment is created. The token may edit anyone's comment, as a maintainer's can. */
export async function commentHost(name) {
  const api = apis[name];
  let lastId = 0;
  const host = { head: 'a'.repeat(40), comments: [], token: commentToken, beforePost() {} };
  host.add = (by, body) => host.comments.push({ id: ++lastId, by, body });

  function list({ searchParams }) {
    const [size, page] = [Math.min(100, searchParams.get('per_page') ?? 20), Number(searchParams.get('page') ?? 1)];
    const link = `<${host.url}${api.list}?per_page=${size}&page=${page + 1}>; rel="next"`;
    const items = api.shown(host.comments).slice((page - 1) * size, page * size);
    return [200, items, host.comments.length > page * size ? { link } : {}];
  }

  function read(url) {
    const fact = api.facts(host)[url.pathname];
    if (fact) return [200, fact];
    return url.pathname === api.list ? list(url) : [404];
  }

  function change(method, path, body) {
    const comment = host.comments.find(({ id }) => path === api.item + id);
    if (comment && method === api.edit) return [200, Object.assign(comment, { body })];
    if (!comment || method !== 'DELETE') return [404];
    host.comments.splice(host.comments.indexOf(comment), 1);
    return [204];
  }

  async function answer(request) {
    const { method, headers } = request;
    const url = new URL(request.url, host.url);
    if (headers.authorization !== `Bearer ${host.token}`) return [401, { message: 'Bad credentials' }];
    if (method === 'GET') return read(url);
    const { body } = method === 'DELETE' ? {} : await json(request);
    if (body?.length > api.longest) return [422];
    if (method !== 'POST' || url.pathname !== api.list) return change(method, url.pathname, body);
    await host.beforePost();
    host.add('bot', body);
    return [201, { id: lastId }];
  }

  host.url = (await webServer(async (request, response) => reply(response, ...(await answer(request))))).url;
  return host;
}
