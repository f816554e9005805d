-- Derived from TPC-H, copyright of the Transaction Processing Performance Council, and used under its licence.
-- Figures measured with it are not TPC results.

CREATE TABLE region (
  r_regionkey int NOT NULL,
  r_name varchar(25) NOT NULL,
  r_comment varchar(152) NOT NULL
) WITH (DISTRIBUTION = REPLICATE, CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE nation (
  n_nationkey int NOT NULL,
  n_name varchar(25) NOT NULL,
  n_regionkey int NOT NULL,
  n_comment varchar(152) NOT NULL
) WITH (DISTRIBUTION = REPLICATE, CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE supplier (
  s_suppkey int NOT NULL,
  s_name varchar(25) NOT NULL,
  s_address varchar(40) NOT NULL,
  s_nationkey int NOT NULL,
  s_phone varchar(15) NOT NULL,
  s_acctbal decimal(15,2) NOT NULL,
  s_comment varchar(101) NOT NULL
) WITH (DISTRIBUTION = REPLICATE, CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE customer (
  c_custkey int NOT NULL,
  c_name varchar(25) NOT NULL,
  c_address varchar(40) NOT NULL,
  c_nationkey int NOT NULL,
  c_phone varchar(15) NOT NULL,
  c_acctbal decimal(15,2) NOT NULL,
  c_mktsegment varchar(10) NOT NULL,
  c_comment varchar(117) NOT NULL
) WITH (DISTRIBUTION = HASH(c_custkey), CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE part (
  p_partkey int NOT NULL,
  p_name varchar(55) NOT NULL,
  p_mfgr varchar(25) NOT NULL,
  p_brand varchar(10) NOT NULL,
  p_type varchar(25) NOT NULL,
  p_size int NOT NULL,
  p_container varchar(10) NOT NULL,
  p_retailprice decimal(15,2) NOT NULL,
  p_comment varchar(23) NOT NULL
) WITH (DISTRIBUTION = HASH(p_partkey), CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE partsupp (
  ps_partkey int NOT NULL,
  ps_suppkey int NOT NULL,
  ps_availqty int NOT NULL,
  ps_supplycost decimal(15,2) NOT NULL,
  ps_comment varchar(199) NOT NULL
) WITH (DISTRIBUTION = HASH(ps_partkey), CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE orders (
  o_orderkey bigint NOT NULL,
  o_custkey int NOT NULL,
  o_orderstatus char(1) NOT NULL,
  o_totalprice decimal(15,2) NOT NULL,
  o_orderdate date NOT NULL,
  o_orderpriority varchar(15) NOT NULL,
  o_clerk varchar(15) NOT NULL,
  o_shippriority int NOT NULL,
  o_comment varchar(79) NOT NULL
) WITH (DISTRIBUTION = HASH(o_orderkey), CLUSTERED COLUMNSTORE INDEX);

CREATE TABLE lineitem (
  l_orderkey bigint NOT NULL,
  l_partkey int NOT NULL,
  l_suppkey int NOT NULL,
  l_linenumber int NOT NULL,
  l_quantity decimal(15,2) NOT NULL,
  l_extendedprice decimal(15,2) NOT NULL,
  l_discount decimal(15,2) NOT NULL,
  l_tax decimal(15,2) NOT NULL,
  l_returnflag char(1) NOT NULL,
  l_linestatus char(1) NOT NULL,
  l_shipdate date NOT NULL,
  l_commitdate date NOT NULL,
  l_receiptdate date NOT NULL,
  l_shipinstruct varchar(25) NOT NULL,
  l_shipmode varchar(10) NOT NULL,
  l_comment varchar(44) NOT NULL
) WITH (DISTRIBUTION = HASH(l_orderkey), CLUSTERED COLUMNSTORE INDEX);
