// SPDX-License-Identifier: MIT
// Polls while the page is visible, and redraws after each answer and each action of the user's.

import {fetchAll, NO_ANSWER} from './api.js';
import {drawDetail} from './detail.js';
import {byId} from './dom.js';
import {History} from './history.js';
import {showAnswer, showOutage} from './status.js';
import {drawSummary} from './summary.js';
import {DomainTable} from './table.js';

const MIN_PERIOD_MS = 1000;
const MAX_PERIOD_MS = 5000;
const PATIENCE_MS = 4000;

// All that the drawing code needs.
const view = {
    history: new History(),
    selected: selectedDomid(),
    answer: null,  // from api/v1/domains
    host: null,    // from api/v1/host
    detail: null,  // from api/v1/domains/{selected}
    cores: [],     // the names of the host's kinds of core
};
const table = new DomainTable(draw);
let timer = null;
let isPolling = false;

function selectedDomid() {
    return /^#\d{1,5}$/.test(location.hash) ? Number(location.hash.slice(1)) : null;
}

function draw() {
    if (view.answer) {
        document.querySelector('main').hidden = false;
        drawSummary(view);
        table.draw(view);
        drawDetail(view);
    }
}

function accept(news) {
    Object.assign(view, news);
    view.cores = [...new Set(news.host.hypervisor.cores.map(core => core.core))];
    view.history.record(news.answer, news.arrival);
    showAnswer(news.answer, news.host);
    draw();
}

function fail(reason) {
    view.history.interrupt();
    showOutage(reason);
}

async function poll() {
    if (isPolling || document.hidden) {
        return;
    }
    const watchdog = setTimeout(() => fail(NO_ANSWER), PATIENCE_MS);

    isPolling = true;
    clearTimeout(timer);
    const news = await fetchAll(view.selected).catch(error => fail(error.message));
    const intervalMs = 1000 * (news?.answer.interval_seconds ?? 0);

    clearTimeout(watchdog);
    isPolling = false;
    timer = setTimeout(poll, Math.min(Math.max(intervalMs, MIN_PERIOD_MS), MAX_PERIOD_MS));
    if (news) {
        accept(news);
    }
}

function select() {
    const before = view.selected;

    view.selected = selectedDomid();
    draw();
    if (view.selected === null) {
        (document.querySelector(`#domains a[href="#${before}"]`) ?? byId('filter')).focus();
        return;
    }
    byId('detail-name').focus({preventScroll: true});
    byId('detail').scrollIntoView({block: 'nearest'});
    poll();
}

function close() {
    history.pushState(null, '', location.pathname + location.search);
    select();
}

addEventListener('hashchange', select);
byId('close').addEventListener('click', close);
byId('detail').addEventListener('keydown', event => event.key === 'Escape' && close());
document.addEventListener('visibilitychange', () => {
    view.history.interrupt();
    poll();
});
poll();
