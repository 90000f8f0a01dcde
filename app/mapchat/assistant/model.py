"""Answers with a language model, which phrases and translates but does not count."""

from collections.abc import Callable
from dataclasses import replace

from mapchat.assistant.checking import check
from mapchat.assistant.computing import Computed
from mapchat.assistant.evidence import Evidence
from mapchat.assistant.model_text import has_call, is_only_json, plan_in, spoken, spoken_so_far
from mapchat.assistant.plan_tool import LISTED, NAME, compute_publicly, for_model, plan_of_call
from mapchat.assistant.prompt import CANNOT_ANSWER, Fitted, as_json, fit, prompt_tokens
from mapchat.assistant.question import Question
from mapchat.assistant.reply import Reply, computed_reply
from mapchat.assistant.watcher import Watcher
from mapchat.conversation.answer import Answer, Usage
from mapchat.conversation.request import Message
from mapchat.conversation.tokens import estimate_tokens
from mapchat.errors import InputError, ProviderError, QueryError
from mapchat.language.deciding import Understood
from mapchat.plan.parsing import parse
from mapchat.project.map_layer import POSITION
from mapchat.providers.connection import using
from mapchat.providers.endpoint import Endpoint, endpoint_of, with_key
from mapchat.providers.protocol import (
    Completion,
    ContextOverflowError,
    Exchange,
    Json,
    Limits,
    Prompt,
    Provider,
    ToolCall,
    UnsupportedError,
    endless_reply,
)
from mapchat.providers.sending import Sender

MAX_TOOL_ROUNDS = 4
_MAX_CALLS_A_ROUND = 6
_SMALLEST_WINDOW = 1000
MAX_REPLY_CHARACTERS = 50_000
_MOST_OUTPUT_WITH_REASONING = 16_384


def checked_endpoint(endpoint: Endpoint) -> Endpoint:
    if not endpoint.model:
        raise InputError(f"No model is chosen for the {endpoint.title}. Pick one in Settings, or set MAP_CHAT_MODEL.")
    return endpoint


def answer_with_model(question: Question, builtin: Reply, on_text: Callable[[str], None], watcher: Watcher) -> Reply:
    """`builtin` is the parser's reply. If it has a Result, the model is given that as a proposal.

    If the model gives no answer and `builtin` is one, it is returned with the cause. Wrong settings always raise.
    """
    endpoint, sent = checked_endpoint(endpoint_of(question.settings)), list[Json]()

    def check_patience() -> None:
        if watcher.enough.is_set():
            raise ProviderError("You chose not to wait for it.")

    async def work(provider: Provider) -> Reply:
        sender = Sender(provider, endpoint, sent, watcher.on_wait)
        return await _ModelTurn(question, builtin.computed, endpoint, sender, on_text).run()

    try:
        watcher.before_model(builtin)
        endpoint = with_key(endpoint, question.settings)
        reply = using(endpoint, work, check_patience)
    except ProviderError as error:
        if builtin.answer.status != "answered":
            raise
        reply = replace(builtin, answer=builtin.answer.model_copy(update={"model_error": str(error)}))
    return replace(reply, sent=sent, sent_to=endpoint.label)


def try_connection(endpoint: Endpoint) -> str:
    """Ask for a word, with nothing of the map in the prompt."""

    async def work(provider: Provider) -> str:
        sender = Sender(provider, endpoint, [])
        limits = await sender.limits()
        prompt = Prompt("Reply with one word.", [Message(role="user", content="Ready?")], None, [], limits.window, 16)
        await sender.send(replace(prompt, without=frozenset({"stream"})))
        return f"{endpoint.model} answered. MapChat will use a window of {limits.window:,} tokens."

    return using(checked_endpoint(endpoint), work)


class _ModelTurn:
    def __init__(
        self,
        question: Question,
        reading: Computed | None,
        endpoint: Endpoint,
        sender: Sender,
        on_text: Callable[[str], None],
    ) -> None:
        self._question, self._reading = question, reading
        self._endpoint, self._sender, self._on_text = endpoint, sender, on_text
        self._public = question.privacy.public(question.snapshot)
        self._proposal = self._made_public(reading) if reading and question.privacy.fields else reading
        self._hurry = False
        self._usage = Usage(input_tokens=0, output_tokens=0, estimated=False)
        self._computed: list[Computed] = []
        self._told: list[object] = []

    def _made_public(self, reading: Computed) -> Computed | None:
        """Run again without the private fields, so that not even a feature's name comes from one."""
        try:
            return compute_publicly(reading.plan, self._question, self._public)
        except QueryError:
            return None

    async def run(self) -> Reply:
        limits = await self._sender.limits()
        limits = Limits(self._question.settings.model_window or limits.window, limits.tools)
        while True:
            fitted = fit(self._question, self._proposal, limits)
            try:
                return self._reply(fitted, await self._converse(fitted))
            except UnsupportedError as error:
                if not ("tools" in error.features and fitted.plans and fitted.limits.tools):
                    raise
                limits = replace(limits, tools=False)
            except ContextOverflowError:
                limits = replace(limits, window=(limits.window - max(fitted.spare, 0)) // 2)
                if limits.window < _SMALLEST_WINDOW:
                    raise

    async def _converse(self, fitted: Fitted) -> Completion:
        exchanges: list[Exchange] = []
        self._computed, self._told, last_error = [], [], ""
        for round_number in range(MAX_TOOL_ROUNDS + 1):
            prompt = fitted.prompt(exchanges, may_call=round_number < MAX_TOOL_ROUNDS)
            spare = prompt.window - prompt.max_output - prompt_tokens(prompt)
            if spare < 0:
                raise ContextOverflowError
            completion = await self._complete(prompt, spare)
            written = plan_in(completion.text) if fitted.plans and not completion.calls else None
            if not (completion.calls or written):
                return completion
            results, calls = [], completion.calls or [ToolCall("", NAME, as_json({"plan": written}))]
            for position, call in enumerate(calls):
                try:
                    results.append(self._result_of(call, position, spare // (2 * len(calls))))
                except QueryError as error:
                    results.append(as_json({"error": (last_error := str(error)[:800])}))
            exchanges.append(Exchange(completion, results))
        cause = f"Its last plan failed: {last_error}" if last_error else "It kept asking to run more plans."
        raise ProviderError(
            f"The model gave no answer after {MAX_TOOL_ROUNDS} rounds of tool calls. "
            f"{cause} Reword the question, or choose another model."
        )

    def _result_of(self, call: ToolCall, position: int, room: int) -> str:
        if position >= _MAX_CALLS_A_ROUND:
            raise QueryError(f"At most {_MAX_CALLS_A_ROUND} calls are run at a time.")
        computed = compute_publicly(parse(plan_of_call(call)), self._question, self._public)
        for listed in (LISTED, LISTED // 4, 0):
            told = for_model(computed.result, self._public, listed)
            if estimate_tokens(as_json(told)) <= room:
                break
        self._computed.append(computed)
        self._told.append(told)
        return as_json(told)

    async def _complete(self, prompt: Prompt, spare: int) -> Completion:
        """Reasoning counts as output. A model that got no further is given more room, and is asked to be quick."""
        if not self._hurry:
            completion = await self._send(prompt)
            if completion.text or not completion.cut_short:
                return completion
        self._hurry = True
        room = min(prompt.max_output + spare, _MOST_OUTPUT_WITH_REASONING)
        completion = await self._send(replace(prompt, max_output=room, hurry=True))
        if completion.text or not completion.cut_short:
            return completion
        raise ProviderError(
            f"The model used all {room:,} tokens of its reply before it began to answer. "
            "Ask something simpler, or choose a model that reasons less."
        )

    def _show(self, so_far: str) -> None:
        if len(text := spoken_so_far(so_far)) > MAX_REPLY_CHARACTERS:
            raise endless_reply()
        self._on_text(text.replace(CANNOT_ANSWER, "").lstrip())

    async def _send(self, prompt: Prompt) -> Completion:
        """The text that is returned is without reasoning and made-up results."""
        completion = await self._sender.send(prompt, self._show)
        used = completion.usage or (prompt_tokens(prompt), estimate_tokens(completion.text))
        self._usage = Usage(
            input_tokens=self._usage.input_tokens + used[0],
            output_tokens=self._usage.output_tokens + used[1],
            estimated=self._usage.estimated or completion.usage is None,
        )
        return replace(completion, text=spoken(completion.text))

    def _reply(self, fitted: Fitted, completion: Completion) -> Reply:
        question = self._question
        prose = completion.text.strip()[:MAX_REPLY_CHARACTERS]
        declines, prose = prose.startswith(CANNOT_ANSWER), prose.replace(CANNOT_ANSWER, "").strip()
        if not prose:
            raise ProviderError("The model's reply was empty, or had no answer in it. Retry, or choose another model.")
        if not declines and (has_call(prose) or (is_only_json(prose) and "json" not in question.text.lower())):
            raise ProviderError("The model imitated a tool and gave no answer. Retry, or choose a larger model.")
        results = [*filter(None, [self._proposal]), *self._computed]
        evidence = Evidence()
        evidence.add_context(fitted.request.map_context, self._public)
        evidence.add_turns(question.public_turns, self._public)
        evidence.add_data(
            [
                question.text,
                question.instructions,
                question.recall and question.recall.text,
                fitted.proposal,
                self._told,
            ]
        )
        for computed in results:
            evidence.add_result(computed.result)
        checked = check(prose, evidence, self._public)
        text = checked.text + "\n\n*The reply reached its length limit.*" * completion.cut_short
        # The proposal's card has its names from the real map: it stays on this machine.
        card = None if declines else self._computed[-1] if self._computed else self._proposal and self._reading
        reply = (
            computed_reply(card, question.snapshot, question.turns, Understood())
            if card
            else Reply(Answer(status="not_understood" if declines else "answered", text=""))
        )
        reply.answer = reply.answer.model_copy(
            update={"text": text, "unverified": checked.unverified, "usage": self._usage}
        )
        return replace(
            reply,
            links=checked.links,
            doubts=checked.doubts,
            listing=None,
            uses={layer.id: [*layer.columns, *[POSITION] * (not layer.data.is_table)] for layer in self._public.layers},
            provider=self._endpoint.label,
            request=fitted.request,
        )
