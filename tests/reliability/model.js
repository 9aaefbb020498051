// What one tenant should hold, kept the naive way, and random writes to it.

export const USERS = ['ann', 'bob', 'cy'];
const LABELS = ['red', 'blue'];
const TAGS = ['news', 'bills'];
const NO_FLAGS = { read: false, seen: false, archived: false };
const MARKS = [{ read: true }, { read: false }, { seen: true }, { archived: true }];

const blankUser = () => ({ labels: [], muted: [] });

/** Notifications are in order of arrival. Each has its `key`, and its `flags` by user. */
export function emptyState() {
  return { notifications: [], users: Object.fromEntries(USERS.map((id) => [id, blankUser()])) };
}

function visible(state, user) {
  const { labels, muted } = state.users[user];
  return state.notifications.filter(
    ({ to, tags, flags }) =>
      (!to.users || to.users.includes(user)) &&
      (!to.match || labels.includes(to.match)) &&
      !to.except?.includes(user) &&
      !tags.some((tag) => muted.includes(tag)) &&
      !flags[user]?.deleted,
  );
}

/** What clients should see, in the shape that `Writer.observe` gives. */
export function expectedView(state) {
  const userView = (id) => ({
    ...state.users[id],
    items: visible(state, id).map(({ title, flags }) => ({ title, ...NO_FLAGS, ...flags[id] })),
  });
  return {
    notifications: state.notifications.map(({ key, title, body }) => ({ key, title, body })),
    users: USERS.map(userView),
  };
}

// Each of the following changes `state`, and returns the request that does the same.

function draft(state, choose, name) {
  const to = choose.one([
    { everyone: true },
    { everyone: true, except: [choose.one(USERS)] },
    { match: choose.one(LABELS) },
    { users: choose.some(USERS) },
    { users: choose.some(USERS), match: choose.one(LABELS) },
  ]);
  const body = name.padEnd(choose.one([20, 50, 200, 200, 900, 6000]), '.');
  const notification = { key: name, title: name, body, to, tags: choose.some(TAGS) };
  state.notifications.push({ ...notification, flags: {} });
  return notification;
}

const publish = (...given) => ['POST', '/v1/notifications', draft(...given)];

function publishBatch(state, choose, name) {
  const draftOne = (_, i) => draft(state, choose, `${name}.${i}`);
  const notifications = Array.from({ length: 2 + choose.below(7) }, draftOne);
  return ['POST', '/v1/notifications/batch', { notifications }];
}

function amend(state, choose, name) {
  const chosen = choose.one(state.notifications.slice(-10));
  if (!chosen) {
    return publish(state, choose, name);
  }
  const route = `/v1/notifications/by-key/${chosen.key}`;
  if (choose.below(2)) {
    chosen.title = name;
    return ['PATCH', route, { title: name }];
  }
  state.notifications.splice(state.notifications.indexOf(chosen), 1);
  return ['DELETE', route];
}

function paint(notifications, user, set) {
  for (const { flags } of notifications) {
    flags[user] = { ...flags[user], ...set, ...(set.read && { seen: true }) };
  }
}

function markAll(state, choose) {
  const [user, set] = [choose.one(USERS), choose.one(MARKS)];
  paint(visible(state, user), user, set);
  return ['POST', `/v1/users/${user}/marks`, { set, all: true }];
}

function markSome(state, choose) {
  const marks = USERS.map((user) => {
    const set = choose.one([...MARKS, { deleted: true }]);
    const chosen = choose.some(visible(state, user).slice(-12));
    paint(chosen, user, set);
    return { user, set, ids: chosen.map(({ id }) => id) };
  });
  return ['POST', '/v1/marks', { marks }];
}

function relabel(state, choose) {
  const users = USERS.map((id) => ({ id, labels: choose.some(LABELS).sort() }));
  users.forEach(({ id, labels }) => (state.users[id].labels = labels));
  return ['POST', '/v1/users', { users }];
}

function mute(state, choose) {
  const [user, muted] = [choose.one(USERS), choose.one([[], [], ['news'], ['bills']])];
  state.users[user].muted = muted;
  return ['PUT', `/v1/users/${user}/mutes`, { muted }];
}

const WRITES = [publish, publish, publishBatch, amend, markAll, markSome, markSome, relabel, mute];

/** A random write, `{ method, route, body }`, and the state `after` it. `name` must be new. */
export function randomWrite(state, choose, name) {
  const after = {
    users: structuredClone(state.users),
    notifications: state.notifications.map((one) => ({ ...one, flags: { ...one.flags } })),
  };
  const [method, route, body] = choose.one(WRITES)(after, choose, name);
  return { method, route, body, after };
}
