import type { Http2Stream } from 'node:http2';
import { Duplex } from 'node:stream';

/**
 * Makes a CONNECT stream fit to stand in for the socket of an HTTP/1.1 client or server. Those write several chunks at
 * once, often with an empty one last, and Node 20's HTTP/2 then frees the others before it has sent them. So the chunks
 * are joined here, which also makes them one frame.
 */
export function connectionOn(stream: Http2Stream): Duplex {
  const connection = new Duplex({
    allowHalfOpen: false,
    read: () => stream.resume(),
    writev(chunks, done) {
      const joined = Buffer.concat(chunks.map(({ chunk }) => chunk));
      if (joined.length > 0) stream.write(joined, done);
      else done();
    },
    final(done) {
      stream.end();
      done();
    },
    destroy(error, done) {
      stream.destroy();
      done(error);
    },
  }).on('error', () => {});
  stream.on('data', (chunk) => connection.push(chunk) || stream.pause());
  stream.once('end', () => connection.push(null));
  stream.on('error', (error) => connection.destroy(error));
  // After a clean end, the connection closes by itself once its reader has had the rest.
  stream.once('close', () => (stream.readableEnded && connection.writableLength === 0) || connection.destroy());
  return connection;
}
