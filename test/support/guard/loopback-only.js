// This file is plain JavaScript, because the command line's processes load it too.
import { AsyncLocalStorage } from 'node:async_hooks';
import dgram from 'node:dgram';
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';

const loopback = new net.BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

const isLoopback = (host) =>
  !host || host === 'localhost' || (net.isIP(host) > 0 && loopback.check(host, `ipv${net.isIP(host)}`));

const installing = new AsyncLocalStorage();

/** Runs `work` with the guard lifted, so that test support can download a program. */
export const whileInstalling = (work) => installing.run(true, work);

/** Node's own callers pass their arguments as one array. A path is a local socket. */
function hostOfConnect(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === 'object') return first.path ? undefined : first.host;
  return typeof second === 'string' ? second : undefined;
}

/**
 * Makes this process refuse any host beyond loopback before it connects or resolves a name. An SDK may swallow the
 * error, so `report` is called too. `layers` holds what is wrapped, so that a test can try the guard on a recorder.
 */
export function guard(report, layers = { tcp: net.Socket.prototype, udp: dgram.Socket.prototype, dns }) {
  const wrap = (owner, name, hostOf, isAllowed = isLoopback) => {
    const original = owner[name];
    const guarded = function (...args) {
      const host = hostOf(args);
      if (isAllowed(host) || installing.getStore()) return original.apply(this, args);
      const error = new Error(`a test may reach loopback only, but ${name} was called for ${host}`);
      report(error);
      throw error;
    };
    // `promisify` finds its hints on the function.
    for (const key of Object.getOwnPropertySymbols(original)) guarded[key] = original[key];
    owner[name] = guarded;
  };
  const first = ([host]) => host;
  wrap(layers.tcp, 'connect', hostOfConnect);
  for (const name of ['connect', 'send'])
    wrap(layers.udp, name, (args) => args.slice(1).find((each) => typeof each === 'string'));
  for (const api of [layers.dns, layers.dns.promises]) {
    // An address is not looked up, and servers pass theirs through here.
    wrap(api, 'lookup', first, (host) => isLoopback(host) || net.isIP(host) > 0);
    // These functions ask a name server, whatever the name.
    for (const owner of [api, api.Resolver.prototype]) {
      for (const name of Object.keys(api).filter((each) => /^(resolve|reverse)/.test(each) && owner[each]))
        wrap(owner, name, first, () => false);
    }
  }
  syncBuiltinESMExports();
}

/**
 * Returns Node's arguments that load the guard into a process that a test starts. That process's own children are not
 * guarded.
 */
export const guardArguments = () => ['--import', new URL('child.js', import.meta.url).href];
