import { type Command, Option } from 'commander';
import { type Define, group, reasonOption } from '../../define.ts';

const tokens = () => import('./token.ts');

export function defineToken(define: Define, program: Command): void {
  const under = group(program, 'token', {
    description: 'Create, list and revoke tokens for the API',
    example: 'token list',
  });
  define('create <name>', {
    description: 'Print a new token, of which only the hash is kept',
    example: 'token create pull-requests --role viewer > token',
    load: async () => (await tokens()).tokenCreateHandler,
    under,
  })
    .addOption(
      new Option('--role <role>', 'what it may do').choices(['viewer', 'member', 'operator']).makeOptionMandatory(),
    )
    .option('--fleet <name>', 'the fleet of a member')
    .option('--lifetime <duration>', 'how long it is valid (default: until it is revoked)');
  define('list', {
    description: 'Show the tokens and their roles',
    example: 'token list',
    load: async () => (await tokens()).tokenListHandler,
    under,
  });
  define('revoke <name>', {
    description: 'End a token at once',
    example: 'token revoke pull-requests',
    load: async () => (await tokens()).tokenRevokeHandler,
    under,
  }).addOption(reasonOption());
}
