"""Answers with a language model, which phrases and translates but does not count."""

from collections.abc import Callable
from dataclasses import replace

from mapchat.assistant.checking import check
from mapchat.assistant.evidence import Evidence
from mapchat.assistant.prompt import Fitted, as_json, fit, prompt_tokens
from mapchat.assistant.query_tool import LISTED, Computed, run_call
from mapchat.assistant.question import Question
from mapchat.assistant.reply import Reply, computed_reply
from mapchat.conversation.answer import Answer, Usage
from mapchat.conversation.request import Message
from mapchat.conversation.tokens import estimate_tokens
from mapchat.errors import InputError, ProviderError, QueryError
from mapchat.planner.plans import Plan
from mapchat.providers.connection import using
from mapchat.providers.endpoint import Endpoint, endpoint_of, with_key
from mapchat.providers.failures import explained
from mapchat.providers.protocol import (
    Completion,
    ContextOverflowError,
    Exchange,
    Json,
    Limits,
    NoStreamingError,
    NoToolsError,
    Prompt,
    Provider,
    ToolCall,
)

MAX_TOOL_ROUNDS = 4
_MAX_CALLS_A_ROUND = 6
_SMALLEST_WINDOW = 1000
MAX_REPLY_CHARACTERS = 50_000


def checked_endpoint(endpoint: Endpoint) -> Endpoint:
    if not endpoint.model:
        raise InputError(f"No model is chosen for the {endpoint.title}. Pick one in Settings, or set MAP_CHAT_MODEL.")
    return endpoint


def answer_with_model(question: Question, builtin: Reply, on_text: Callable[[str], None]) -> Reply:
    """`builtin` is the planner's reply. If it has a Result, the model is given that."""
    endpoint = with_key(checked_endpoint(endpoint_of(question.settings)), question.settings)
    exact = Computed(builtin.answer.query, builtin.result) if builtin.answer.query and builtin.result else None
    return using(endpoint, lambda provider: _ModelTurn(question, exact, endpoint, provider, on_text).run())


def try_connection(endpoint: Endpoint) -> str:
    """Ask for a word, with nothing of the map in the prompt."""

    async def work(provider: Provider) -> str:
        with explained(endpoint):
            limits = await provider.limits()
            prompt = Prompt(
                "Reply with one word.", [Message(role="user", content="Ready?")], None, [], limits.window, 16
            )
            await provider.send(provider.request(prompt, stream=False), lambda text: None)
        return f"{endpoint.model} answered. MapChat will use a window of {limits.window:,} tokens."

    return using(checked_endpoint(endpoint), work)


class _ModelTurn:
    def __init__(
        self,
        question: Question,
        exact: Computed | None,
        endpoint: Endpoint,
        provider: Provider,
        on_text: Callable[[str], None],
    ) -> None:
        self._question, self._exact = question, exact
        self._endpoint, self._provider, self._on_text = endpoint, provider, on_text
        self._public = question.privacy.public(question.snapshot)
        self._stream = True
        self._sent: list[Json] = []
        self._usage = Usage(input_tokens=0, output_tokens=0, estimated=False)
        self._computed: list[Computed] = []
        self._told: list[object] = []

    async def run(self) -> Reply:
        with explained(self._endpoint):
            limits = await self._provider.limits()
        limits = Limits(self._question.settings.model_window or limits.window, limits.tools)
        while True:
            fitted = fit(self._question, self._exact, limits)
            try:
                return self._reply(fitted, await self._converse(fitted))
            except NoToolsError:
                if not fitted.limits.tools:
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
            completion = await self._send(prompt)
            if not completion.calls:
                return completion
            results = []
            for position, call in enumerate(completion.calls):
                try:
                    results.append(self._result_of(call, position, spare // (2 * len(completion.calls))))
                except QueryError as error:
                    results.append(as_json({"error": (last_error := str(error))[:600]}))
            exchanges.append(Exchange(completion, results))
        cause = f"Its last query failed: {last_error}" if last_error else "It kept asking for more queries."
        raise ProviderError(
            f"The model gave no answer after {MAX_TOOL_ROUNDS} rounds of tool calls. "
            f"{cause} Reword the question, or choose another model."
        )

    def _result_of(self, call: ToolCall, position: int, room: int) -> str:
        if position >= _MAX_CALLS_A_ROUND:
            raise QueryError(f"At most {_MAX_CALLS_A_ROUND} calls are run at a time.")
        computed = run_call(call, self._question, self._public)
        for listed in (LISTED, LISTED // 4, 0):
            told = computed.for_model(self._public, listed)
            if estimate_tokens(as_json(told)) <= room:
                break
        self._computed.append(computed)
        self._told.append(told)
        return as_json(told)

    async def _send(self, prompt: Prompt) -> Completion:
        so_far = ""

        def add_text(text: str) -> None:
            nonlocal so_far
            if len(so_far := so_far + text) > MAX_REPLY_CHARACTERS:
                raise ProviderError("The model's reply does not end. Retry, or choose another model.")
            if text:
                self._on_text(so_far)

        self._sent.append(self._provider.request(prompt, stream=self._stream))
        try:
            with explained(self._endpoint):
                completion = await self._provider.send(self._sent[-1], add_text)
        except NoStreamingError:
            if not self._stream:
                raise
            self._stream = False
            return await self._send(prompt)
        used = completion.usage or (prompt_tokens(prompt), estimate_tokens(completion.text))
        self._usage = Usage(
            input_tokens=self._usage.input_tokens + used[0],
            output_tokens=self._usage.output_tokens + used[1],
            estimated=self._usage.estimated or completion.usage is None,
        )
        return completion

    def _reply(self, fitted: Fitted, completion: Completion) -> Reply:
        question = self._question
        prose = completion.text.strip().encode(errors="replace").decode()[:MAX_REPLY_CHARACTERS]
        if not prose:
            raise ProviderError("The model's reply was empty. Retry, or choose another model.")
        results = [*filter(None, [self._exact]), *self._computed]
        evidence = Evidence()
        evidence.add_context(fitted.request.map_context, self._public)
        evidence.add_turns(question.public_turns, self._public)
        evidence.add_data(
            [
                question.text,
                question.instructions,
                question.recall and question.recall.text,
                fitted.computed,
                self._told,
            ]
        )
        for computed in results:
            evidence.add_result(computed)
        checked = check(prose, evidence, self._public)
        text = checked.text + "\n\n*The reply reached its length limit.*" * completion.cut_short
        # The card shows the last thing computed, with its names from the real map: it stays on this machine.
        card = results[-1] if results else None
        reply = (
            computed_reply(card.query, card.result, question.snapshot, question.turns, Plan())
            if card
            else Reply(Answer(status="answered", text=""))
        )
        reply.answer = reply.answer.model_copy(
            update={"text": text, "unverified": checked.unverified, "usage": self._usage}
        )
        return replace(
            reply,
            links=checked.links,
            doubts=checked.doubts,
            listing=None,
            uses={layer.id: list(layer.columns) for layer in self._public.layers},
            provider=f"{self._endpoint.provider}/{self._endpoint.model}",
            request=fitted.request,
            sent=self._sent,
        )
