{% from "docx/parts.xml" import namespaces %}
<w:settings {{ namespaces }}>
<w:embedTrueTypeFonts/>
<w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>
</w:settings>
