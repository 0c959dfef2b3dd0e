// SPDX-License-Identifier: MIT
// Says how far the figures can be trusted. Each text stays the same while its cause lasts, because
// a screen reader announces every change.

import {byId, setText} from './dom.js';
import {printable} from './format.js';

const RESTART_NOTICE_MS = 60000;

let instance = null;
let restartTimer = null;
let collectedAt = null;

function notify(id, text) {
    setText(byId(id), text);
    byId(id).hidden = !text;
}

function setState(state, trouble) {
    document.body.dataset.state = state.toLowerCase();
    setText(byId('state'), state);
    notify('trouble', trouble);
}

function figuresAge() {
    return collectedAt ? ` The figures are from ${collectedAt.toLocaleTimeString()}.` : '';
}

function noteRestart(answer) {
    if (instance !== null && answer.instance !== instance) {
        notify(
            'restarted',
            `xenpmud restarted; the page reconnected at ${new Date().toLocaleTimeString()}.`);
        clearTimeout(restartTimer);
        restartTimer = setTimeout(() => notify('restarted', ''), RESTART_NOTICE_MS);
    }
    instance = answer.instance;
}

export function showAnswer(answer, host) {
    const error = host.collection.last_error;
    const cause = error ? `cannot collect: ${error}.` : 'has stopped collecting.';

    noteRestart(answer);
    if (answer.up || document.body.dataset.state !== 'stale') {
        collectedAt = new Date(Date.now() - 1000 * answer.age_seconds);
    }
    if (answer.up) {
        setState('Live', '');
    } else {
        setState('Stale', `Stale data: xenpmud ${cause}${figuresAge()}`);
    }
    notify('no-pmu', answer.pmu.available ? '' : `No hardware counters: ${answer.pmu.remedy}.`);
}

export function showOutage(reason) {
    setState('Offline', `${printable(reason)}.${figuresAge()} The page keeps trying.`);
}
