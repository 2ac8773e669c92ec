import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { Server as TlsServer } from 'node:tls';
import { type WebSocket, WebSocketServer } from 'ws';
import { maxMessageBytes, protocols, tunnelPath } from '../../agent/protocol.ts';

/** Calls back with each WebSocket that an agent opens, in the newest version of the protocol that both ends speak. */
export function acceptAgents(
  server: Server,
  onAgent: (socket: WebSocket, request: IncomingMessage) => void,
  spoken = protocols,
): void {
  const choose = ({ headers }: IncomingMessage): string | undefined => {
    const offered = headers['sec-websocket-protocol']?.split(',').map((each) => each.trim());
    return spoken.find((each) => offered?.includes(each));
  };
  const webSockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: maxMessageBytes,
    handleProtocols: (_, request) => choose(request) ?? false,
    verifyClient: ({ req }, decide) =>
      decide(choose(req) !== undefined, 400, undefined, { 'sec-websocket-protocol': spoken.join(', ') }),
  });
  server.on('upgrade', (request, socket, head) => {
    if (request.url === tunnelPath) webSockets.handleUpgrade(request, socket, head, onAgent);
    else serveWithoutUpgrade(server, request, socket, head);
  });
}

/**
 * Once a server listens for upgrades, Node hands it every request that offers one, such as the `h2c` of curl and Java.
 * Such a request is put back without its offer, to be answered as any other.
 */
function serveWithoutUpgrade(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const { method, url, httpVersion, headersDistinct } = request;
  const headers = Object.entries(headersDistinct).flatMap(([name, values = []]) =>
    name === 'upgrade' ? [] : values.map((value) => `${name}: ${value}\r\n`),
  );
  const start = Buffer.from(`${method} ${url} HTTP/${httpVersion}\r\n${headers.join('')}\r\n`, 'latin1');
  socket.unshift(Buffer.concat([start, head]));
  server.emit(server instanceof TlsServer ? 'secureConnection' : 'connection', socket);
}
