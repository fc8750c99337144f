<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn("feed") }}</id>
<title>{{ issuer.name }} {{ "sample " if sample }}bulletins</title>
<author><name>{{ issuer.name }}</name></author>
<updated>{{ updated.isoformat() }}</updated>
<link rel="self" href="{{ base }}feed.xml"/>
<link rel="alternate" type="text/html" href="{{ base }}index.html"/>
{% for entry in entries %}
{% set shown = entry.shown %}
<entry>
<id>{{ urn(shown.month ~ (" " ~ entry.event if entry.event else "") ~ (" " ~ shown.changed_at.isoformat() if shown.changed_at else "")) }}</id>
<title>{{ "Withdrawn: " if shown.state == "withdrawn" else "Correction: " if entry.event }}{{ entry.title }}</title>
<updated>{{ (shown.changed_at or shown.issued_at).isoformat() }}</updated>
<link rel="alternate" type="text/html" href="{{ base }}{{ entry.file|urlencode }}"/>
{% if shown.state == "withdrawn" %}
<summary>Do not use this outlook. The reason: {{ shown.reason }}</summary>
{% else %}
<summary>{{ entry.summary }} From the ocean of {{ shown.month.name }}.</summary>
{% endif %}
</entry>
{% endfor %}
</feed>
