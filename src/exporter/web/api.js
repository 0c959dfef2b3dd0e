// SPDX-License-Identifier: MIT
// Asks the daemon for what one refresh needs.

import {MEASURES} from './measures.js';

const TIMEOUT_MS = 30000;
const METRICS = MEASURES.filter(measure => measure.perCore).map(measure => measure.name).join();

export const NO_ANSWER = 'xenpmud is not answering';

async function get(path) {
    // Not the document's own URL: fetch() refuses one that holds a user and a password.
    const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
    const response = await fetch(url, {signal: AbortSignal.timeout(TIMEOUT_MS)}).catch(() => null);
    const body = await response?.json().catch(() => null);

    if (response?.ok && body) {
        return body;
    }
    if (body?.error) {
        throw new Error(`xenpmud answers: ${body.error}`);
    }
    throw new Error(
        !response || response.ok ? NO_ANSWER : `${NO_ANSWER} (HTTP ${response.status})`);
}

// Throws an Error whose message is for the user.
export async function fetchAll(domid) {
    const answer = await get(`domains?metrics=${METRICS}`);
    const arrival = performance.now() / 1000;
    const exists = answer.domains.some(domain => domain.domid === domid);
    const [host, detail] = await Promise.all([
        get('host'),
        // The domain can go at any moment, which is no outage.
        exists ? get(`domains/${domid}?detail=events`).catch(() => null) : null,
    ]);

    if (host.instance !== answer.instance) {
        throw new Error('xenpmud is restarting');
    }
    return {answer, arrival, host, detail};
}
