import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { sharedServer } from '../support/server.js';
import { note, refused, sees } from './helpers.js';

const shared = sharedServer();

// Zoe is not registered.
const LABELS = { ann: ['red', 'big'], bob: ['red'], cat: ['blue'], dan: [] };
const PEOPLE = [...Object.keys(LABELS), 'zoe'];

async function tenantWithPeople() {
  const api = shared.tenant();
  const users = Object.entries(LABELS).map(([id, labels]) => ({ id, labels }));
  await api.post('/v1/users', { users });
  return api;
}

describe('an audience', () => {
  const reach = [
    [{ everyone: true }, 'ann bob cat dan zoe'],
    [{ everyone: true, except: ['bob', 'zoe'] }, 'ann cat dan'],
    [{ everyone: true, freeze: true }, 'ann bob cat dan'],
    [{ everyone: true, freeze: true, except: ['ann'] }, 'bob cat dan'],
    [{ users: ['zoe', 'ann', 'zoe'] }, 'ann zoe'],
    [{ users: ['Ann', 'ann '] }, ''],
    [{ users: [] }, ''],
    [{ users: [], match: 'red' }, ''],
    [{ users: ['ann', 'bob'], except: ['ann'] }, 'bob'],
    [{ users: ['ann', 'zoe'], freeze: true }, 'ann zoe'],
    [{ match: 'red' }, 'ann bob'],
    [{ match: 'Red' }, ''],
    [{ match: 'red', except: ['ann'] }, 'bob'],
    [{ match: { all: ['red', 'big'] } }, 'ann'],
    [{ match: { any: ['big', 'blue'] } }, 'ann cat'],
    [{ match: { any: ['red', 'big'] } }, 'ann bob'],
    [{ match: { not: 'red' } }, 'cat dan'],
    [{ match: { not: { not: 'red' } } }, 'ann bob'],
    [{ match: { any: ['big', { not: { any: ['red', 'blue'] } }] } }, 'ann dan'],
    [{ match: { not: 'red' }, freeze: true }, 'cat dan'],
    [{ users: ['ann', 'cat', 'zoe'], match: 'red' }, 'ann'],
    [{ users: ['ann', 'cat', 'zoe'], match: { not: 'red' } }, 'cat'],
    [{ users: ['ann', 'bob', 'cat'], match: 'red', except: ['bob'], freeze: true }, 'ann'],
  ];

  for (const [to, expected] of reach) {
    it(`${JSON.stringify(to)} reaches ${expected || 'nobody'}`, async () => {
      const api = await tenantWithPeople();
      const cursors = await Promise.all(PEOPLE.map((user) => api.cursor(user)));
      const id = await api.publish(note({ to }));
      assert.deepEqual((await api.get(`/v1/notifications/${id}`)).to, to);

      for (const [index, user] of PEOPLE.entries()) {
        const visible = expected.includes(user);
        await sees(api, user, visible ? [id] : []);
        const single = await api.request('GET', `/v1/users/${user}/inbox/${id}`);
        assert.equal(single.status, visible ? 200 : 404, `the item of ${user}`);
        const { changes } = await api.changes(user, { cursor: cursors[index] });
        assert.equal(changes.length, Number(visible), `the changes of ${user}`);
      }
    });
  }

  it('follows labels as they are when the user looks, unless it is frozen', async () => {
    const api = await tenantWithPeople();
    const [live, listed, frozen, frozenAll] = await api.publishAll([
      note({ to: { match: 'red' } }),
      note({ to: { match: 'red', users: ['bob', 'zoe'] } }),
      note({ to: { match: 'red', freeze: true } }),
      note({ to: { everyone: true, freeze: true } }),
    ]);
    await sees(api, 'bob', [live, listed, frozen, frozenAll]);
    await sees(api, 'zoe', []);

    await api.putUser('bob', { labels: [] });
    await api.putUser('zoe', { labels: ['red'] });
    await sees(api, 'bob', [frozen, frozenAll]);
    await sees(api, 'zoe', [live, listed]);
  });

  it('keeps each `except` to its own notification under a shared rule', async () => {
    const api = await tenantWithPeople();
    const [notAnn, notBob, both] = await api.publishAll(
      [['ann'], ['bob'], []].map((except) => note({ to: { match: 'red', except } })),
    );
    await sees(api, 'ann', [notBob, both]);
    await sees(api, 'bob', [notAnn, both]);
  });

  it('is refused unless it has one of the four forms', async () => {
    const api = shared.tenant();
    const forms = [
      undefined,
      null,
      {},
      'everyone',
      ['ann'],
      { everyone: false },
      { everyone: 'true' },
      { except: ['bob'] },
      { freeze: true },
      { users: null },
      { users: 'ann' },
      { users: [7] },
      { everyone: true, users: ['ann'] },
      { everyone: true, match: 'red' },
      { everyone: true, except: 'bob' },
      { everyone: true, freeze: 1 },
    ];
    const rules = [
      '',
      7,
      ['red'],
      {},
      { all: [] },
      { any: [] },
      { all: 'red' },
      { all: [null] },
      { not: null },
      { not: ['red'] },
      { not: { any: [] } },
      { all: ['red'], any: ['big'] },
      { none: ['red'] },
    ];
    for (const to of [...forms, ...rules.map((match) => ({ match }))]) {
      await refused(
        api.request('POST', '/v1/notifications', { body: note({ to }) }),
        400,
        /\bto\b/,
      );
    }
    await sees(api, 'ann', []);
  });
});

describe('rules over permission, user type, module, level and grant', () => {
  const LEVEL_LISTS = { reviewApproval: 'review', actions: 'action' };

  function ruleOf({ module, toOffice, grant }) {
    const level = LEVEL_LISTS[module] ? [`${LEVEL_LISTS[module]}:L`] : [];
    const branches = [...(toOffice ? ['type:T'] : []), { all: [{ not: 'type:T' }, ...level] }];
    return { all: ['permission:P', ...(grant ? ['grant:G'] : []), { any: branches }] };
  }

  /** The same policy in words of its own. */
  function entitled(labels, { module, toOffice, grant }) {
    if (!labels.includes('permission:P') || (grant && !labels.includes('grant:G'))) {
      return false;
    }
    if (labels.includes('type:T')) {
      return toOffice;
    }
    return module === 'other' || labels.includes(module === 'actions' ? 'action:L' : 'review:L');
  }

  it('give each combination of labels just its notifications', async () => {
    const api = shared.tenant();
    const labels = ['permission:P', 'grant:G', 'type:T', 'review:L', 'action:L'];
    const users = Array.from({ length: 2 ** labels.length }, (_, bits) => ({
      id: `user-${bits}`,
      labels: labels.filter((_, bit) => bits & (1 << bit)),
    }));
    const events = ['reviewApproval', 'actions', 'other'].flatMap((module) =>
      [0, 1, 2, 3].map((bits) => ({ module, toOffice: bits >= 2, grant: bits % 2 === 1 })),
    );
    const ids = await api.publishAll(events.map((event) => note({ to: { match: ruleOf(event) } })));
    await api.post('/v1/users', { users });

    for (const user of users) {
      await sees(
        api,
        user.id,
        ids.filter((_, i) => entitled(user.labels, events[i])),
      );
    }
  });
});
