// What omis web sends, as encode.c and its neighbours write it, and the little that the page uses of its library.

type Unit = 'size' | 'duration' | 'share' | 'time' | 'count';
type Value = null | boolean | number | string | Value[] | {token: string} | {record: Field[]} | {unit: Unit, number: number};
type Field = [string, Value];

interface Row {
	service: string;
	object: string | null;
	status: string;
	error: string | null;
	/** In milliseconds, or 0. */
	time: number;
	columns: Field[];
}

/** It has either an error or the rest. */
interface Answer {
	error?: string | null;
	rows?: Row[];
	omitted?: number;
	leftOut?: number;
}

interface Run extends Answer {
	isWhole?: boolean;
	stage?: 'starting' | 'watching' | 'over';
	script?: string | null;
	forgotten?: number;
	tallies?: (Answer & {time: number}) | null;
}

interface Jvm {
	token: string;
	name: string;
	node: string;
	nodeName: string;
	pid: number;
	attached: boolean;
	stopped: boolean | null;
	version: string | null;
	labels: Value;
	isGone: boolean;
	/** Why it has no perf counters. */
	note?: string;
}

interface Roster {
	role: 'observe' | 'control' | 'modify';
	interval: number;
	/** Empty while the daemon answers. */
	outage: string;
	/** In an outage, when the daemon last answered. */
	outageSince: number;
	gaps: string[];
	absentNodes: string[];
	jvms: Jvm[];
}

interface ClusterNode {
	token: string;
	name?: string;
	error?: string;
	cpus?: number;
	load?: number;
	memory_total?: Value;
	memory_available?: Value;
}

type Sample = (number | null)[];

interface Samples {
	isWhole: boolean;
	times: number[];
	jvms: Record<string, Sample[]>;
	nodes: Record<string, ClusterNode> | null;
}

interface Findings {
	error?: string;
	findings?: {object: string, finding: string, text: string, next: string, error?: string}[];
	notes?: string;
	hasFailed?: boolean;
}

interface Job {
	id: number;
	kind: string;
	jvms: string[];
	seconds: number;
	began: number;
	isRunning: boolean;
	isWhole?: boolean;
	errors?: string;
	files?: Record<string, number>;
}

interface Route {
	parts: string[];
	query: URLSearchParams;
}

interface View {
	title: string;
	feeds?: Record<string, (message: any) => void>;
	onRoster?: () => void;
	/** Whether its feeds must go on while its tab is hidden. */
	isBusy?: () => boolean;
	close?: () => void;
}

type Content = Node | string | null | undefined | false | Content[];

declare class Dygraph {
	static PLUGINS: unknown[];
	static Plugins: Record<string, unknown>;
	constructor(element: HTMLElement, data: unknown[][], options: object);
	updateOptions(options: object): void;
	resize(): void;
	destroy(): void;
}

declare const trustedTypes: {createPolicy(name: string, rules: {createHTML(text: string): string}): unknown};
