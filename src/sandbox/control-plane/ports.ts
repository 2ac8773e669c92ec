import getPort from 'get-port';
import { messageOf } from '../../model/reporting/errors.ts';

export const loopback = '127.0.0.1';
export const freePort = (): Promise<number> => getPort({ host: loopback });

/** Calls `start` again if its port is in use. Another sandbox may have taken a port that was free a moment ago. */
export async function retryIfPortTaken<Result>(start: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (attempt === 5 || !messageOf(error).includes('address already in use')) throw error;
    }
  }
}
