<?xml version="1.0" encoding="US-ASCII"?>
<!DOCTYPE BIF [
  <!ELEMENT BIF ( NETWORK )*>
  <!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature">
]>
<BIF VERSION="0.3" xmlns="urn:example:xmlbif">
<NETWORK>
<NAME>garden</NAME>
<VARIABLE TYPE="nature">
  <NAME>Sky</NAME>
  <OUTCOME>clear</OUTCOME><OUTCOME>cloudy</OUTCOME><OUTCOME> storm </OUTCOME>stray text
  <PROPERTY>position = (60.0, 40.0)</PROPERTY>
  <PROPERTY>description = the sky; at noon</PROPERTY>
</VARIABLE>
<VARIABLE>
  <NAME>Hose</NAME>
  <OUTCOME>off</OUTCOME><OUTCOME>&#111;n</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>Lawn</NAME>
  <OUTCOME>dry</OUTCOME><OUTCOME>damp</OUTCOME><OUTCOME>wet</OUTCOME><OUTCOME>flooded</OUTCOME>
</VARIABLE>
<DEFINITION><FOR>Sky</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>Hose</FOR><TABLE>0.75 0.25</TABLE></DEFINITION>
<DEFINITION>
  <FOR>Lawn</FOR>
  <GIVEN>Sky</GIVEN>
  <GIVEN>Hose</GIVEN>
  <TABLE>
    0.7 0.2 0.1 0       0.1 0.5 0.3 0.1 <!-- clear -->
    0.6 0.25 0.1 0.05   0.05 0.35 0.4 0.2
    0.02 0.08 0.6 0.3   0 0.01 0.19 0.8
  </TABLE>
</DEFINITION>
</NETWORK>
</BIF>
