<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn("feed") }}</id>
<title>Tidings {{ "sample " if sample }}bulletins</title>
<author><name>Tidings</name></author>
<updated>{{ updated.isoformat() }}</updated>
<link rel="self" href="{{ base }}feed.xml"/>
<link rel="alternate" type="text/html" href="{{ base }}index.html"/>
{% for entry, _, event in entries %}
{% set withdrawn = entry.state == "withdrawn" %}
<entry>
<id>{{ urn(entry.month ~ (" " ~ event if event else "")) }}</id>
<title>{{ "Withdrawn: " if withdrawn else "Correction: " if event }}Temperature outlook from the ocean of {{ entry.month.name }}</title>
<updated>{{ (entry.changed_at or entry.issued_at).isoformat() }}</updated>
<link rel="alternate" type="text/html" href="{{ base }}{{ entry.bulletin }}"/>
{% if withdrawn %}
<summary>Do not use this outlook. The reason: {{ entry.reason }}</summary>
{% else %}
<summary>The outlook for the seasons from {{ entry.month.plus(1).name }} on, its opportunities, and the ocean behind them.</summary>
{% endif %}
</entry>
{% endfor %}
</feed>
