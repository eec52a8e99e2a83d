"""Slack: one thread for each incident, whose first message is kept up to date."""

from datetime import datetime, timedelta
from typing import Any

from housecall.core.notices import Bulletin, Kind
from housecall.core.phrases import clip
from housecall.incidents.notify import slack_blocks
from housecall.incidents.notify.channel import UndeliveredError, Update, connected
from housecall.incidents.notify.settings import SlackSettings

_HOPELESS = (
    *("invalid_blocks", "invalid_blocks_format", "invalid_arguments"),
    *("msg_too_long", "msg_blocks_too_long", "no_text"),
)
_NO_REPLIES = ("restricted_action_thread_locked", "restricted_action_non_threadable_channel", "cannot_reply_to_message")
_GONE = ("message_not_found", "cant_update_message", "edit_window_closed", "channel_not_found", "is_inactive")
_ADVICE = {
    "not_in_channel": "Invite the app to the channel.",
    "channel_not_found": "Check `channel`; for a private one, invite the app to it.",
    "missing_scope": "Give the app the chat:write scope.",
    "invalid_auth": "Check `token`: it is the app's bot token.",
}


class SlackError(UndeliveredError):
    def __init__(self, code: str) -> None:
        super().__init__(f"Slack answered {code}. {_ADVICE.get(code, '')}".strip(), for_good=code in _HOPELESS)
        self.code = code


class Slack:
    pace = timedelta(seconds=1.5)  # Slack allows about one post a second, and fifty updates a minute

    def __init__(self, settings: SlackSettings) -> None:
        self.settings = settings

    async def update(self, update: Update, now: datetime) -> str:
        message = slack_blocks.incident_message(update, buttons=bool(self.settings.signing_secret))
        if not update.thread:
            return await self._post(message)
        channel, _, ts = update.thread.handle.partition(" ")
        try:
            await self.call("chat.update", message | {"channel": channel, "ts": ts, "parse": "none"})
        except SlackError as error:
            if error.code not in _GONE:
                raise
            return await self._post(message) if update.news else update.thread.handle
        if update.news:
            news = slack_blocks.text_message("\n".join(update.news))
            titled = slack_blocks.text_message("\n".join([update.incident.title, *update.news]))
            await self._reply(update.thread.handle, news, titled, broadcast=update.incident.status == "open")
        return update.thread.handle

    async def announce(self, key: str, kind: Kind, bulletin: Bulletin, link: str, now: datetime) -> None:
        await self._post(slack_blocks.bulletin_message(bulletin, link))

    async def post(self, message: dict[str, Any], thread: str = "") -> str:
        """In a thread, if one's handle is given, and shown in the channel too."""
        return await (self._reply(thread, message, message, broadcast=True) if thread else self._post(message))

    async def replace(self, handle: str, message: dict[str, Any]) -> None:
        """A message that was deleted stays so."""
        channel, _, ts = handle.partition(" ")
        try:
            await self.call("chat.update", message | {"channel": channel, "ts": ts, "parse": "none"})
        except SlackError as error:
            if error.code not in _GONE:
                raise

    async def call(self, method: str, body: dict[str, Any]) -> dict[str, Any]:
        async with connected(self.settings.url, set(), bearer_token=self.settings.token) as http:
            headers = {"Content-Type": "application/json; charset=utf-8"}
            answer = await http.json(f"/{method}", method="POST", body=body, headers=headers)
        if not isinstance(answer, dict) or not answer.get("ok"):  # most failures come as a 200
            raise SlackError(clip(str(answer.get("error")), 60) if isinstance(answer, dict) else "something else")
        return answer

    async def _reply(self, thread: str, message: dict[str, Any], alone: dict[str, Any], *, broadcast: bool) -> str:
        """`alone` goes to the channel instead, where the thread takes no replies."""
        channel, _, ts = thread.partition(" ")
        try:
            return await self._post(message | {"channel": channel, "thread_ts": ts, "reply_broadcast": broadcast})
        except SlackError as error:
            if error.code not in _NO_REPLIES:
                raise
        return await self._post(alone | {"channel": channel})

    async def _post(self, message: dict[str, Any]) -> str:
        """Updates need the channel's id, which the answer gives even when the settings have its name."""
        usual = {"channel": self.settings.channel, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        answer = await self.call("chat.postMessage", usual | message)
        return f"{answer.get('channel')} {answer.get('ts')}"
