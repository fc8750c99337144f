<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn("feed") }}</id>
<title>Tidings {{ "sample " if sample }}bulletins</title>
<author><name>Tidings</name></author>
<updated>{{ (entries|map(attribute="issued_at")|max).isoformat() }}</updated>
<link rel="self" href="{{ base }}feed.xml"/>
<link rel="alternate" type="text/html" href="{{ base }}index.html"/>
{% for entry in entries %}
<entry>
<id>{{ urn(entry.month) }}</id>
<title>Temperature outlook from the ocean of {{ entry.month.name }}</title>
<updated>{{ entry.issued_at.isoformat() }}</updated>
<link rel="alternate" type="text/html" href="{{ base }}{{ entry.bulletin }}"/>
<summary>The outlook for the seasons from {{ entry.month.plus(1).name }} on, its opportunities, and the ocean behind them.</summary>
</entry>
{% endfor %}
</feed>
